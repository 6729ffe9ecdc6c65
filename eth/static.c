// SPDX-License-Identifier: GPL-2.0
/*
 * Static bindings. They are added in two steps, so that a file loads whole or
 * not at all.
 */
#include "core/link.h"
#include "eth/static.h"

static int reserve_locked(struct ipoib_link *link, struct ipoib_static *line)
{
	struct ipoib_binding *binding = ipoib_binding_find_prefix(link, &line->key);

	if (!line->via) {
		line->station = ipoib_station_find(link, line->mac) ?:
				ipoib_station_create(link, line->mac, NULL, true);
		if (!line->station)
			return -ENOMEM;
		line->station->pins++;
		if (line->station->derived)
			return -EADDRINUSE;
	}

	if (!binding || !(binding->is_static || binding->reserved)) {
		if (link->bindings.nr_static >= ipoib_setting(link->port, max_bindings))
			return -ENOSPC;
		binding = binding ?: ipoib_binding_create(link, &line->key);
		if (!binding)
			return -ENOMEM;
		binding->reserved = true;
		link->bindings.nr_static++;
	}
	line->binding = binding;
	return 0;
}

/*
 * The step that can fail. The caller then commits or cancels, and lets nobody
 * delete a static binding in between.
 */
int ipoib_static_reserve(struct ipoib_static *line)
{
	int err;

	ipoib_path_enter();
	spin_lock(&line->link->lock);
	err = reserve_locked(line->link, line);
	spin_unlock(&line->link->lock);
	ipoib_path_exit();
	return err;
}

void ipoib_static_commit(struct ipoib_static *line)
{
	struct ipoib_binding *binding = line->binding;
	struct ipoib_link *link = line->link;
	bool existed;

	spin_lock_bh(&link->lock);
	existed = binding->is_static || ipoib_owner_of(link, binding);
	ipoib_binding_disown(link, binding);
	binding->reserved = false;
	WRITE_ONCE(binding->is_static, true);
	rcu_assign_pointer(binding->owner, line->station);
	ipoib_binding_set_via(link, binding, line->via);
	ipoib_binding_notify(link, binding, existed ? IPOIB_EVENT_CHANGE : IPOIB_EVENT_NEW);
	spin_unlock_bh(&link->lock);
}

void ipoib_static_cancel(struct ipoib_static *line)
{
	struct ipoib_link *link = line->link;
	struct ipoib_binding *binding;

	ipoib_path_enter();
	spin_lock(&link->lock);
	if (line->station)
		line->station->pins--;

	/* Looked up again, since another line for the same prefix may have freed it. */
	binding = ipoib_binding_find_prefix(link, &line->key);
	if (binding && binding->reserved) {
		binding->reserved = false;
		link->bindings.nr_static--;
		if (!ipoib_owner_of(link, binding))
			ipoib_binding_remove(link, binding);
	}
	spin_unlock(&link->lock);
	ipoib_path_exit();
	kfree(line->via);
}
