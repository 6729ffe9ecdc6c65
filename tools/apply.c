// SPDX-License-Identifier: GPL-2.0
/*
 * The settings file. Its lines are commands without the interface, under headings that say
 * which interfaces they are for. Files were written for the Ethernet face, so the InfiniBand
 * face takes only what is under a heading with its name.
 */

#include <errno.h>
#include <fnmatch.h>
#include <net/if.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "commands.h"
#include "field.h"
#include "iface.h"
#include "plan.h"

#define MAX_FILE_BYTES	(256 << 20)
#define MAX_WORDS	32
#define BLANKS		" \t\r"
#define BOM		"\xef\xbb\xbf"

struct application {
	const char *path;
	unsigned int ifindex;
	char name[IF_NAMESIZE];
	char port[FIELD_TEXT_LEN];	/* DEVICE/PORT */
	bool has_guests;
	bool dry_run;
	struct plan plan;
	bool selected;			/* the last heading is for this interface */
};

static enum status read_heading(struct application *app, char *heading)
{
	char *end = strrchr(heading, ']');
	bool any = false;

	app->selected = false;
	if (!end || end[1 + strspn(end + 1, BLANKS)])
		return fail("a heading ends with ']'");
	*end = '\0';
	for (char *pattern = strtok(heading, BLANKS); pattern; pattern = strtok(NULL, BLANKS)) {
		app->selected |= !fnmatch(pattern, app->name, 0) ||
				 (app->has_guests && !fnmatch(pattern, app->port, 0));
		any = true;
	}
	return any ? STATUS_OK : fail("the heading names no interface");
}

static enum status apply_line(struct application *app, char *line)
{
	char *words[MAX_WORDS + 1] = { "ipoibctl" };
	struct args args;
	int count = 1;

	line[strcspn(line, "#")] = '\0';
	line += strspn(line, BLANKS);
	if (*line == '[')
		return read_heading(app, line + 1);
	if (!*line || !app->selected)
		return STATUS_OK;

	for (char *word = strtok(line, BLANKS); word; word = strtok(NULL, BLANKS)) {
		if (count == MAX_WORDS)
			return fail("too many words");
		words[count++] = word;
	}
	if (args_parse(&args, words, count))
		return STATUS_FAILED;
	args.scope.ifindex = app->ifindex;
	args.in_file = true;
	args.dry_run = app->dry_run;
	args.plan = &app->plan;
	return run_command(&args);
}

/* Goes on after a failure, so that one run names every bad line. */
static enum status apply_text(struct application *app, const char *text, bool dry_run)
{
	size_t size = strlen(text) + 1;
	char *copy = memcpy(xrealloc(NULL, size), text, size), *rest = copy;
	enum status status = STATUS_OK;

	app->dry_run = dry_run;
	app->selected = app->has_guests;
	if (!strncmp(rest, BOM, strlen(BOM)))
		rest += strlen(BOM);
	for (unsigned int line = 1; rest; line++) {
		complain_about(app->path, line);
		if (apply_line(app, strsep(&rest, "\n")))
			status = STATUS_FAILED;
	}
	complain_about(NULL, 0);
	free(copy);
	return status;
}

static enum status describe_port(struct args *args, struct application *app)
{
	struct records ports;
	enum status status;

	status = args_for_change(args) ?: driver_dump(IPOIB_CMD_PORT_GET, args->scope, &ports);
	if (status)
		return status;
	if (ports.count)
		snprintf(app->port, sizeof(app->port), "%s/%u",
			 record_string(ports.at[0], IPOIB_A_DEVICE),
			 (unsigned int)record_uint(ports.at[0], IPOIB_A_PORT));
	app->has_guests = ports.count && port_has_guests(ports.at[0]);
	records_free(&ports);
	app->ifindex = args->scope.ifindex;
	snprintf(app->name, sizeof(app->name), "%s", iface_name(app->ifindex));
	return STATUS_OK;
}

/* What protects guests comes first, and whatever else is wrong with the file. */
static enum status apply_file(struct application *app, const char *text)
{
	bool protects, malformed = apply_text(app, text, true);
	enum status status = STATUS_OK;

	protects = app->has_guests && !app->plan.check && plan_protects(&app->plan);
	if (protects)
		status = plan_protect(&app->plan, app->ifindex);
	if (malformed)
		return fail("%s: nothing was applied to %s%s", app->path, app->name,
			    protects ? ", except what protects its guests" : "");
	if (app->plan.check)
		return STATUS_OK;

	status = apply_text(app, text, false) ?: status;
	if (!app->plan.replace)
		return status;
	if (status)
		return fail("%s: nothing was removed from %s", app->path, app->name);
	return plan_prune(&app->plan, app->ifindex);
}

enum status cmd_apply(struct args *args)
{
	struct application app = {
		.plan.check = args->options & OPT_CHECK,
		.plan.replace = args->options & OPT_REPLACE,
	};
	enum status status;
	size_t len;
	char *text;

	if (args->options & OPT_SYSLOG)
		complain_to_syslog();
	args_take_iface(args, true);
	app.path = args_take(args);
	status = describe_port(args, &app);
	if (status)
		return status;
	if (!app.path && !app.plan.replace && access(SETTINGS_FILE, F_OK) && errno == ENOENT)
		return STATUS_OK;
	app.path = app.path ?: SETTINGS_FILE;
	if (read_file(app.path, MAX_FILE_BYTES, &text, &len))
		return STATUS_FAILED;

	if (strlen(text) != len)
		status = fail("%s: not plain text; save it as UTF-8", app.path);
	else if (app.plan.replace && !len)
		status = fail("%s: " EMPTY_FILE, app.path);
	else
		status = apply_file(&app, text);
	free(app.plan.bindings);
	free(text);
	return status;
}
