"""Scheduling models for CP-SAT, written by hand. Each takes an instance's tables by name, as lists of rows."""

from solvers import cpsat_model


class ShopModel:
    def __init__(self, tasks, precedences, needs, resources, latest_due=0):
        self.model, self.tasks = cpsat_model(), tasks
        self.horizon = sum(row.duration for row in tasks) + latest_due
        self.spans = {row.task: self.model.new_fixed_size_interval_var(self.time(), row.duration, "") for row in tasks}
        for row in precedences:
            self.model.add(self.spans[row.task].start_expr() >= self.spans[row.predecessor].end_expr())
        for resource in resources:
            users = [row for row in needs if row.resource == resource.resource and row.amount]
            spans = [self.spans[row.task] for row in users]
            if resource.capacity == 1:
                self.model.add_no_overlap(spans)
            else:
                self.model.add_cumulative(spans, [row.amount for row in users], resource.capacity)

    def time(self):
        return self.model.new_int_var(0, self.horizon, "")

    def largest(self, values):
        self.model.add_max_equality(found := self.model.new_int_var(0, 10 * self.horizon, ""), values)
        return found

    def finish_of(self, job):
        """A job's tasks are a chain, in the table's order."""
        return self.spans[[row.task for row in self.tasks if row.job == job.job][-1]].end_expr()

    def shortest(self):
        self.model.minimize(self.largest([span.end_expr() for span in self.spans.values()]))
        return self.model


def finish(tasks, precedences, needs, resources):
    return ShopModel(tasks, precedences, needs, resources).shortest()


def tardiness(tasks, precedences, needs, resources, jobs):
    shop = ShopModel(tasks, precedences, needs, resources)
    shop.model.minimize(sum(job.weight * shop.largest([shop.finish_of(job) - job.due, 0]) for job in jobs))
    return shop.model


def earliness(tasks, precedences, needs, resources, jobs):
    shop = ShopModel(tasks, precedences, needs, resources, max(job.due for job in jobs))
    lateness = [(job.weight, shop.finish_of(job) - job.due) for job in jobs]
    shop.model.minimize(sum(shop.largest([weight * late, -late]) for weight, late in lateness))
    return shop.model


def deadlines(tasks, precedences, needs, resources, jobs):
    shop = ShopModel(tasks, precedences, needs, resources)
    for job in jobs:
        if job.is_rush:
            shop.model.add(shop.finish_of(job) <= job.due)
    return shop.shortest()


def noise(tasks, precedences, needs, resources):
    shop = ShopModel(tasks, precedences, needs, resources)
    shop.model.add_no_overlap(shop.spans[row.task] for row in tasks if row.is_loud)
    return shop.shortest()


SCHEDULING_MODELS = {"jobshop": finish, "project": finish} | {
    write.__name__: write for write in (finish, tardiness, earliness, deadlines, noise)
}
