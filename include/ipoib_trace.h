/* SPDX-License-Identifier: GPL-2.0 */
#undef TRACE_SYSTEM
#define TRACE_SYSTEM ipoib_eth

#if !defined(_IPOIB_TRACE_H) || defined(TRACE_HEADER_MULTI_READ)
#define _IPOIB_TRACE_H

#include <linux/netdevice.h>
#include <linux/tracepoint.h>

#define IPOIB_TRACE_WORD 32

TRACE_EVENT(ipoib_drop,
	    TP_PROTO(const struct net_device *dev, const char *counter, unsigned int len),
	    TP_ARGS(dev, counter, len),
	    TP_STRUCT__entry(__array(char, name, IFNAMSIZ)
			     __array(char, counter, IPOIB_TRACE_WORD)
			     __field(unsigned int, len)),
	    TP_fast_assign(strscpy(__entry->name, dev->name, IFNAMSIZ);
			   strscpy(__entry->counter, counter, IPOIB_TRACE_WORD);
			   __entry->len = len;),
	    TP_printk("dev=%s counter=%s len=%u", __entry->name, __entry->counter, __entry->len));

TRACE_EVENT(ipoib_link_state,
	    TP_PROTO(const struct net_device *dev, u16 vid, const char *state),
	    TP_ARGS(dev, vid, state),
	    TP_STRUCT__entry(__array(char, name, IFNAMSIZ)
			     __array(char, state, IPOIB_TRACE_WORD)
			     __field(u16, vid)),
	    TP_fast_assign(strscpy(__entry->name, dev->name, IFNAMSIZ);
			   strscpy(__entry->state, state, IPOIB_TRACE_WORD);
			   __entry->vid = vid;),
	    TP_printk("dev=%s vlan=%u state=%s", __entry->name, __entry->vid, __entry->state));

TRACE_EVENT(ipoib_conn_state,
	    TP_PROTO(const struct net_device *dev, const u8 *gid, u32 qpn, bool outbound,
		     const char *state),
	    TP_ARGS(dev, gid, qpn, outbound, state),
	    TP_STRUCT__entry(__array(char, name, IFNAMSIZ)
			     __array(char, state, IPOIB_TRACE_WORD)
			     __array(u8, gid, 16)
			     __field(u32, qpn)
			     __field(bool, outbound)),
	    TP_fast_assign(strscpy(__entry->name, dev->name, IFNAMSIZ);
			   strscpy(__entry->state, state, IPOIB_TRACE_WORD);
			   memcpy(__entry->gid, gid, 16);
			   __entry->qpn = qpn;
			   __entry->outbound = outbound;),
	    TP_printk("dev=%s gid=%pI6c qpn=%#x direction=%s state=%s", __entry->name,
		      __entry->gid, __entry->qpn, __entry->outbound ? "out" : "in",
		      __entry->state));

TRACE_EVENT(ipoib_peer_state,
	    TP_PROTO(const struct net_device *dev, u16 vid, const u8 *gid, u32 qpn,
		     const char *state),
	    TP_ARGS(dev, vid, gid, qpn, state),
	    TP_STRUCT__entry(__array(char, name, IFNAMSIZ)
			     __array(char, state, IPOIB_TRACE_WORD)
			     __array(u8, gid, 16)
			     __field(u32, qpn)
			     __field(u16, vid)),
	    TP_fast_assign(strscpy(__entry->name, dev->name, IFNAMSIZ);
			   strscpy(__entry->state, state, IPOIB_TRACE_WORD);
			   memcpy(__entry->gid, gid, 16);
			   __entry->qpn = qpn;
			   __entry->vid = vid;),
	    TP_printk("dev=%s vlan=%u gid=%pI6c qpn=%#x state=%s", __entry->name, __entry->vid,
		      __entry->gid, __entry->qpn, __entry->state));

TRACE_EVENT(ipoib_group_state,
	    TP_PROTO(const struct net_device *dev, u16 vid, const u8 *mgid, const char *state),
	    TP_ARGS(dev, vid, mgid, state),
	    TP_STRUCT__entry(__array(char, name, IFNAMSIZ)
			     __array(char, state, IPOIB_TRACE_WORD)
			     __array(u8, mgid, 16)
			     __field(u16, vid)),
	    TP_fast_assign(strscpy(__entry->name, dev->name, IFNAMSIZ);
			   strscpy(__entry->state, state, IPOIB_TRACE_WORD);
			   memcpy(__entry->mgid, mgid, 16);
			   __entry->vid = vid;),
	    TP_printk("dev=%s vlan=%u mgid=%pI6c state=%s", __entry->name, __entry->vid,
		      __entry->mgid, __entry->state));

/* An IPv4 address is IPv4-mapped. @mac is NULL for a prefix that leads to a router. */
TRACE_EVENT(ipoib_binding_state,
	    TP_PROTO(const struct net_device *dev, u16 vid, const struct in6_addr *ip, u8 len,
		     const u8 *mac, const char *state),
	    TP_ARGS(dev, vid, ip, len, mac, state),
	    TP_STRUCT__entry(__array(char, name, IFNAMSIZ)
			     __array(char, state, IPOIB_TRACE_WORD)
			     __array(u8, ip, 16)
			     __array(u8, mac, ETH_ALEN)
			     __field(u16, vid)
			     __field(u8, len)),
	    TP_fast_assign(strscpy(__entry->name, dev->name, IFNAMSIZ);
			   strscpy(__entry->state, state, IPOIB_TRACE_WORD);
			   memcpy(__entry->ip, ip, 16);
			   memcpy_and_pad(__entry->mac, ETH_ALEN, mac, mac ? ETH_ALEN : 0, 0);
			   __entry->vid = vid;
			   __entry->len = len;),
	    TP_printk("dev=%s vlan=%u ip=%pI6c/%u mac=%pM state=%s", __entry->name, __entry->vid,
		      __entry->ip, __entry->len, __entry->mac, __entry->state));

#endif

#undef TRACE_INCLUDE_PATH
#define TRACE_INCLUDE_PATH .
#define TRACE_INCLUDE_FILE ipoib_trace
#include <trace/define_trace.h>
