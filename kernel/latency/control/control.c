// SPDX-License-Identifier: GPL-2.0
/*
 * A write to /proc/latency/control, or the commands given at the start. All that
 * depends on who writes happens in the writer, and the rest in a request.
 */
#define pr_fmt(fmt) "latency_stats: " fmt

#include <linux/pid.h>
#include <linux/pid_namespace.h>
#include <linux/slab.h>

#include "../core/event.h"
#include "../core/mutex.h"
#include "../host/build.h"
#include "control.h"
#include "parse.h"
#include "plan.h"
#include "rules.h"

struct tstat_write {
	struct tstat_request request;
	struct list_head commands;
	u64 leaving_holder;
	int err;
	struct seq_buf error;
	char error_text[TSTAT_ERROR_SIZE];
};

/* Never held across anything that could stall, so that status always answers. */
static DEFINE_RAW_SPINLOCK(status_lock);
static char last_error[TSTAT_ERROR_SIZE] = "none";
static unsigned int nr_rules, nr_probes;

void tstat_last_error(char error[TSTAT_ERROR_SIZE])
{
	raw_spin_lock(&status_lock);
	strscpy(error, last_error, TSTAT_ERROR_SIZE);
	raw_spin_unlock(&status_lock);
}

void tstat_count_rules(unsigned int *rules, unsigned int *probes)
{
	raw_spin_lock(&status_lock);
	*rules = nr_rules;
	*probes = nr_probes;
	raw_spin_unlock(&status_lock);
}

/* Returns the write's result, having made that public. */
static int conclude(struct tstat_write *write)
{
	if (write->err && !write->error.len)
		seq_buf_printf(&write->error, "could not carry out the commands: %pe",
			       ERR_PTR(write->err));

	raw_spin_lock(&status_lock);
	if (write->err)
		strscpy(last_error, write->error_text, sizeof(last_error));
	raw_spin_unlock(&status_lock);
	return write->err;
}

static void run_write(struct tstat_request *request)
{
	struct tstat_write *write = container_of(request, struct tstat_write, request);

	write->err = tstat_carry_out(&write->commands, write->leaving_holder, &write->error);
	conclude(write);

	raw_spin_lock(&status_lock);
	nr_rules = tstat_rules_in_force()->count;
	nr_probes = tstat_count_probes(tstat_rules_in_force());
	raw_spin_unlock(&status_lock);
}

static void free_write(struct tstat_request *request)
{
	struct tstat_write *write = container_of(request, struct tstat_write, request);
	struct tstat_rule *command, *next;

	list_for_each_entry_safe(command, next, &write->commands, link)
		tstat_rule_put(command);
	kfree(write);
}

static struct tstat_write *new_write(void)
{
	struct tstat_write *write = kzalloc(sizeof(*write), GFP_KERNEL);

	if (!write)
		return NULL;
	tstat_request_init(&write->request, run_write, free_write);
	INIT_LIST_HEAD(&write->commands);
	write->error = tstat_text_in(write->error_text, sizeof(write->error_text));
	return write;
}

/* A thread's id stands for its process. Only the host can name one that is yet to come. */
static int resolve_pid(struct tstat_rule *rule, struct seq_buf *error)
{
	struct task_struct *task;

	guard(preempt)();
	guard(rcu)();
	task = pid_task(find_vpid(rule->value.pid), PIDTYPE_PID);
	if (task)
		rule->value.pid = task->tgid;
	if (task || task_active_pid_ns(current) == &init_pid_ns)
		return 0;
	seq_buf_printf(error, "at '%d': expected the pid of a task in the writer's pid namespace",
		       rule->value.pid);
	return -EINVAL;
}

static int start_holding(struct tstat_writer *writer, struct tstat_holder *holder,
			 struct seq_buf *error)
{
	static atomic64_t last_id;

	if (!writer)
		return tstat_refuse(error, "hold", "an open file to hold the rules");
	if (!writer->farewell) {
		writer->farewell = new_write();
		if (!writer->farewell)
			return -ENOMEM;
		writer->farewell->leaving_holder = atomic64_inc_return(&last_id);
		writer->farewell->request.vital = true;
	}
	holder->id = writer->farewell->leaving_holder;
	holder->pid = current->tgid;
	tstat_copy_comm(holder->comm, current->group_leader);
	return 0;
}

/* Gives pids and "hold" the meaning that they have to the writer. */
static int resolve(struct tstat_write *write, struct tstat_writer *writer,
		   struct tstat_holder *holder)
{
	struct tstat_rule *command;
	int err = 0;

	list_for_each_entry(command, &write->commands, link) {
		if (command->action == TSTAT_HOLD)
			err = start_holding(writer, holder, &write->error);
		else if (command->value.pid)
			err = resolve_pid(command, &write->error);
		if (err)
			break;
		command->holder = *holder;
	}
	return err;
}

/*
 * Destroys @input, which is @len bytes and a NUL unless @len is too great. @writer is
 * NULL for the commands at the start.
 */
int tstat_control_write(struct tstat_writer *writer, char *input, size_t len)
{
	struct tstat_holder holder = writer ? writer->holder : (struct tstat_holder){ };
	struct tstat_write *write = new_write();
	int err;

	if (!write)
		return -ENOMEM;
	if (len > TSTAT_MAX_WRITE) {
		seq_buf_printf(&write->error, "a write of %zu bytes: expected at most %d", len,
			       TSTAT_MAX_WRITE);
		write->err = -E2BIG;
	} else {
		write->err = tstat_parse(input, len, !writer, &write->commands, &write->error) ?:
			     resolve(write, writer, &holder);
	}

	if (write->err || list_empty(&write->commands))
		err = conclude(write);
	else
		err = tstat_request_run(&write->request) ?: write->err;
	if (!err && writer)
		writer->holder = holder;
	tstat_request_put(&write->request);
	return err;
}

/* The rules that it held are gone on return, or soon after if the caller is being killed. */
void tstat_control_close(struct tstat_writer *writer)
{
	if (!writer->farewell)
		return;
	tstat_request_run(&writer->farewell->request);
	tstat_request_put(&writer->farewell->request);
}

static int write_copy(const char *commands)
{
	char *copy = kstrdup(commands, GFP_KERNEL);
	int err = copy ? tstat_control_write(NULL, copy, strlen(copy)) : -ENOMEM;

	kfree(copy);
	return err;
}

/* A typo must not cost a boot its statistics. */
int __init tstat_control_init(void)
{
	int err = write_copy("defaults");

	if (!err && tstat_initial_commands) {
		err = write_copy(tstat_initial_commands);
		if (err && !TSTAT_MAY_REFUSE_START) {
			pr_err("boot parameter ignored: %s\n", last_error);
			return 0;
		}
	}
	if (err) {
		pr_err("not loaded: %s\n", last_error);
		tstat_control_exit();
	}
	return err;
}

/* Without memory or a worker, neither of which an exit can wait for. */
void tstat_control_exit(void)
{
	struct tstat_rule defaults = { .action = TSTAT_DEFAULTS };
	struct tstat_rule disable = { .action = TSTAT_DISABLE };
	struct seq_buf error = tstat_text_in(last_error, sizeof(last_error));
	LIST_HEAD(commands);

	list_add_tail(&defaults.link, &commands);
	list_add_tail(&disable.link, &commands);
	tstat_requests_flush();
	guard(mutex)(&tstat_mutex);
	WARN_ON(tstat_carry_out(&commands, 0, &error));
}
