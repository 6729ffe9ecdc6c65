// SPDX-License-Identifier: GPL-2.0
/*
 * A cable of finite speed, from a port to the switch. Its QPs take turns, a packet each.
 * A message is delivered and completes when its last packet has crossed.
 *
 * The cable has a clock of its own, so a late timer delays completions but costs no cable
 * time. It catches up before it accepts more sends, so none of them starts in the past.
 */
#include "swib.h"

/* What @len bytes take, in nanoseconds. */
static u64 crossing_time(const struct swib_port *port, u32 len)
{
	return DIV_ROUND_UP_ULL(8000ULL * len, port->adapter->mbits);
}

void swib_cable_leave(struct swib_qp *qp)
{
	struct swib_cable *cable;

	if (list_empty(&qp->turn))
		return;
	/* A packet that has started keeps the cable to its end. */
	cable = &qp->port->cable;
	if (list_is_first(&qp->turn, &cable->turns))
		cable->clock = max(cable->clock, hrtimer_get_expires(&cable->timer));
	list_del_init(&qp->turn);
	qp->crossed = 0;
}

/* Whether the oldest request of @qp may use the turn that starts now, by the cable's clock. */
static bool may_send(struct swib_qp *qp, const struct swib_send *send)
{
	const struct swib_port *port = qp->port;

	if (qp->state != IB_QPS_RTS || qp->waiting || qp->stalled ||
	    (s32)(qp->offered - qp->sq.next) <= 0 || send->status)
		return false;
	return qp->crossed || qp->ib.qp_type != IB_QPT_RC ||
	       !swib_rc_refused(qp, send, port->cable.clock + crossing_time(port, send->len));
}

/* Plays the turns that have ended by @now. Returns whether there was one. */
static bool catch_up(struct swib_port *port, s64 now)
{
	struct swib_cable *cable = &port->cable;
	bool played = false;
	struct swib_qp *qp;

	while ((qp = list_first_entry_or_null(&cable->turns, struct swib_qp, turn))) {
		struct swib_send *send = swib_sq_entry(&qp->sq, qp->sq.next);
		u32 len;
		s64 end;

		if (!may_send(qp, send)) {
			swib_cable_leave(qp);
			swib_schedule(qp);
			played = true;
			continue;
		}
		len = min_t(u32, send->len - qp->crossed, SWIB_MAX_MTU);
		end = cable->clock + crossing_time(port, len);
		if (end > now) {
			if (hrtimer_get_expires(&cable->timer) != end)
				hrtimer_start(&cable->timer, end, HRTIMER_MODE_ABS);
			return played;
		}

		played = true;
		cable->clock = end;
		list_move_tail(&qp->turn, &cable->turns);
		port->adapter->counters[SWIB_CABLE_BYTES] += len;
		qp->crossed += len;
		if (qp->crossed < send->len)
			continue;
		qp->crossed = 0;
		swib_send_transmit(qp, send);
	}
	cable->clock = max(cable->clock, now);
	return played;
}

static enum hrtimer_restart turn_over(struct hrtimer *timer)
{
	unsigned long flags;

	spin_lock_irqsave(&swib_lock, flags);
	catch_up(container_of(timer, struct swib_port, cable.timer), ktime_get_ns());
	spin_unlock_irqrestore(&swib_lock, flags);
	return HRTIMER_NORESTART;
}

/* Takes over all that @qp has posted. Returns true if the adapter must look at @qp again. */
bool swib_cable_offer(struct swib_qp *qp)
{
	struct swib_port *port = qp->port;
	s64 now = ktime_get_ns();
	bool played = catch_up(port, now);

	qp->offered = qp->sq.head;
	if (list_empty(&qp->turn))
		list_add_tail(&qp->turn, &port->cable.turns);
	return catch_up(port, now) || played;
}

/* Messages that are on their way start again. */
void swib_cable_set_speed(struct swib_adapter *adapter, u32 mbits)
{
	struct swib_qp *qp, *next;
	u32 i;

	adapter->mbits = mbits;
	for (i = 0; i < adapter->variant.ports; i++) {
		list_for_each_entry_safe(qp, next, &adapter->ports[i].cable.turns, turn) {
			swib_cable_leave(qp);
			swib_schedule(qp);
		}
	}
}

void swib_cable_init(struct swib_cable *cable)
{
	INIT_LIST_HEAD(&cable->turns);
	hrtimer_setup(&cable->timer, turn_over, CLOCK_MONOTONIC, HRTIMER_MODE_ABS);
}
