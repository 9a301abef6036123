"""Models for HiGHS and CP-SAT, written by hand. Each takes an instance's tables by name, as lists of rows."""

import math
from collections import defaultdict
from itertools import combinations, pairwise, permutations

from routers import ROUTING_MODELS
from schedulers import SCHEDULING_MODELS
from solvers import LinearModel, cpsat_model, total

LONGEST_CHECKED_STRETCH = 3
"""A roster's least run or rest counts up to this many days."""
MOST_UNITS, MOST_KG = 3000, 100
"""The bounds on a month's production or stock, and on a feed."""


def grouped(rows, column):
    groups = defaultdict(list)
    for row in rows:
        groups[getattr(row, column)].append(row)
    return groups


def roster(staff, days, shifts, forbidden, quotas, leave, requests, cover):
    model, costs = LinearModel(), []
    days = sorted(days, key=lambda row: row.day)
    on = {(each.nurse, day.day): model.one_of(row.shift for row in shifts) for each in staff for day in days}
    for each in staff:
        line = [on[each.nurse, day.day] for day in days]
        minutes = total(row.minutes * today[row.shift] for today in line for row in shifts)
        model.require(minutes, each.min_minutes, each.max_minutes)
        works = [1 - today["off"] for today in line]
        limit_successions(model, line, forbidden)
        limit_stretches(model, works, each)
        limit_weekends(model, works, days, each.max_weekends)
    for row in leave:
        model.require(on[row.nurse, row.day]["off"], low=1)
    for row in quotas:
        model.require(total(on[row.nurse, day.day][row.shift] for day in days), high=row.most)
    for row in requests:
        given = on[row.nurse, row.day][row.shift]
        costs.append(row.weight * (1 - given if row.wanted else given))
    for row in cover:
        under, over = model.variable(high=row.needed), model.variable(high=len(staff))
        staffed = total(on[each.nurse, row.day][row.shift] for each in staff)
        model.require(staffed + under - over, row.needed, row.needed)
        costs.append(row.under_cost * under + row.over_cost * over)
    model.minimize(total(costs))
    return model


def limit_successions(model, line, forbidden):
    """One clique for all the shifts that forbid the same followers, which is tighter than a row for each pair."""
    followers = {shift: {row.next_shift for row in rows} for shift, rows in grouped(forbidden, "shift").items()}
    for seconds in sorted({tuple(sorted(each)) for each in followers.values()}):
        firsts = [shift for shift in followers if followers[shift].issuperset(seconds)]
        for today, tomorrow in pairwise(line):
            model.require(total(today[shift] for shift in firsts) + total(tomorrow[shift] for shift in seconds), high=1)


def limit_stretches(model, works, nurse):
    """A stretch that touches either end of the period may be short."""
    for start in range(len(works) - nurse.max_run):
        model.require(total(works[start : start + nurse.max_run + 1]), high=nurse.max_run)
    rests = [1 - today for today in works]
    for state, least in (works, nurse.min_run), (rests, nurse.min_rest):
        for start in range(1, len(state)):
            begins = state[start] - state[start - 1]
            for later in state[start + 1 : start + min(least, LONGEST_CHECKED_STRETCH)]:
                model.require(later - begins, low=0)


def limit_weekends(model, works, days, most):
    worked = defaultdict(model.variable)
    for today, day in zip(works, days, strict=True):
        if day.is_weekend:
            model.require(worked[day.week] - today, low=0)
    model.require(total(worked.values()), high=most)


def binpack(items, bins):
    """The bins are alike, so they are numbered by their largest item, and those in use come first."""
    model = LinearModel()
    (capacity,) = {row.capacity for row in bins}
    sizes = sorted((row.size for row in items), reverse=True)
    used = [model.variable(low=int(place < sum(sizes) / capacity)) for place in range(len(bins))]
    loads = defaultdict(list)
    for rank, size in enumerate(sizes):
        places = [rank] if 2 * size > capacity else range(min(rank + 1, len(bins)))
        for place, is_there in model.one_of(places).items():
            loads[place].append(size * is_there)
    for place, is_used in enumerate(used):
        model.require(total(loads[place]) - capacity * is_used, high=0)
    for earlier, later in pairwise(used):
        model.require(earlier - later, low=0)
    model.minimize(total(used))
    return model


def knapsack(items, capacity):
    model = LinearModel()
    take = {row.item: model.variable() for row in items}
    model.require(total(row.weight * take[row.item] for row in items), high=capacity[0].capacity)
    model.maximize(total(row.value * take[row.item] for row in items))
    return model


def mkp(items, resources, usage):
    model, uses = LinearModel(), grouped(usage, "resource")
    take = {row.item: model.variable() for row in items}
    for each in resources:
        model.require(total(row.amount * take[row.item] for row in uses[each.resource]), high=each.capacity)
    model.maximize(total(row.value * take[row.item] for row in items))
    return model


def setcover(sets, covers, elements):
    model, covering = LinearModel(), grouped(covers, "element")
    pick = {row.set_id: model.variable() for row in sets}
    for each in elements:
        model.require(total(pick[row.set_id] for row in covering[each.element]), low=1)
    model.minimize(total(row.cost * pick[row.set_id] for row in sets))
    return model


def facility(facilities, costs):
    """The strong form, with a row for each customer and facility."""
    model = LinearModel()
    is_open = {row.facility: model.variable() for row in facilities}
    serves = {customer: model.one_of(is_open) for customer in grouped(costs, "customer")}
    for row in costs:
        model.require(is_open[row.facility] - serves[row.customer][row.facility], low=0)
    fixed = total(row.fixed_cost * is_open[row.facility] for row in facilities)
    model.minimize(fixed + total(row.cost * serves[row.customer][row.facility] for row in costs))
    return model


def gap(jobs, agents, options):
    model, by_job, by_agent = LinearModel(), grouped(options, "job"), grouped(options, "agent")
    does = {each.job: model.one_of(row.agent for row in by_job[each.job]) for each in jobs}
    for each in agents:
        model.require(total(row.amount * does[row.job][row.agent] for row in by_agent[each.agent]), high=each.capacity)
    model.maximize(total(row.profit * does[row.job][row.agent] for row in options))
    return model


def maxcut(nodes, edges):
    """The sides can be swapped, so the first node's is fixed."""
    model, gains = LinearModel(), []
    side = {row.node: model.variable() for row in nodes}
    model.require(side[nodes[0].node], high=0)
    for row in edges:
        is_cut, u, v = model.variable(), side[row.u], side[row.v]
        if row.weight > 0:
            model.require(is_cut - u - v, high=0)
            model.require(is_cut + u + v, high=2)
        else:
            model.require(is_cut - u + v, low=0)
            model.require(is_cut + u - v, low=0)
        gains.append(row.weight * is_cut)
    model.maximize(total(gains))
    return model


def qap(facilities, flows, distances):
    """Xia and Yuan's linearisation: a cost for each facility and location, within Gilmore and Lawler's bounds."""
    model, costs = LinearModel(), []
    flow = {(row.facility_a, row.facility_b): row.flow for row in flows}
    distance = {(row.location_a, row.location_b): row.distance for row in distances}
    locations = list(grouped(distances, "location_a"))
    at = {row.facility: model.one_of(locations) for row in facilities}
    for here in locations:
        model.require(total(each[here] for each in at.values()), 1, 1)
        lengths = {there: distance[here, there] for there in locations if there != here}
        for one in at:
            amounts = {other: flow.get((one, other), 0) for other in at if other != one}
            rising = sorted(amounts.values())
            least = sum(a * b for a, b in zip(rising, sorted(lengths.values(), reverse=True), strict=True))
            most = sum(a * b for a, b in zip(rising, sorted(lengths.values()), strict=True))
            carried = total(
                amounts[other] * lengths[there] * at[other][there] for other in amounts for there in lengths
            )
            excess = model.variable(high=most - least)
            model.require(excess - carried - (most - least) * at[one][here], low=-most)
            costs.append(excess + (least + flow.get((one, one), 0) * distance[here, here]) * at[one][here])
    model.minimize(total(costs))
    return model


def lots(products, months, demand):
    """No lot is larger than the demand that is still to come, or than the month's hours allow."""
    model, costs, hours = LinearModel(), [], defaultdict(list)
    capacity, orders = {row.month: row.capacity for row in months}, grouped(demand, "product")
    for each in products:
        stock, to_come = each.opening, each.closing + sum(row.units for row in orders[each.product])
        for row in sorted(orders[each.product], key=lambda row: row.month):
            largest = min(MOST_UNITS, to_come, (capacity[row.month] - each.setuphours) / each.hours)
            make, left, is_set_up = model.variable(high=MOST_UNITS), model.variable(high=MOST_UNITS), model.variable()
            model.require(stock + make - left, row.units, row.units)
            model.require(make - math.ceil(largest) * is_set_up, high=0)
            hours[row.month].append(each.hours * make + each.setuphours * is_set_up)
            costs.append(each.setupcost * is_set_up + each.holding * left)
            stock, to_come = left, to_come - row.units
        model.require(stock, each.closing, each.closing)
    for month, used in hours.items():
        model.require(total(used), high=capacity[month])
    model.minimize(total(costs))
    return model


def blend(feeds, constraints):
    """The limits on nutrient `a` are those of the problem file's constraint `need_a`."""
    model = LinearModel()
    kg = {row.feed: model.variable(high=MOST_KG, is_whole=False) for row in feeds}
    for name, limits in constraints.items():
        amount = total(getattr(row, name.removeprefix("need_")) * kg[row.feed] for row in feeds)
        model.require(amount, limits["min"], limits["max"])
    model.minimize(total(row.price * kg[row.feed] for row in feeds))
    return model


def transport(lanes, depots, shops):
    model, need = LinearModel(), {row.shop: row.need for row in shops}
    sent = {(row.depot, row.shop): model.variable(high=need[row.shop]) for row in lanes}
    for each in shops:
        model.require(total(sent[row.depot, row.shop] for row in lanes if row.shop == each.shop), each.need, each.need)
    for each in depots:
        model.require(total(sent[row.depot, row.shop] for row in lanes if row.depot == each.depot), high=each.stock)
    model.minimize(total(row.km * sent[row.depot, row.shop] for row in lanes))
    return model


def tsp(cities):
    model, points = cpsat_model(), [(row.x, row.y) for row in cities]
    legs = [(a, b, model.new_bool_var("")) for a, b in permutations(range(len(points)), 2)]
    model.add_circuit(legs)
    model.minimize(sum(math.floor(math.dist(points[a], points[b]) + 0.5) * is_taken for a, b, is_taken in legs))
    return model


def flowshop(jobs, times):
    """One order for each pair of jobs holds on every machine."""
    model, horizon = cpsat_model(), sum(row.time for row in times)
    names, machines = [row.job for row in jobs], sorted(grouped(times, "machine"))
    task = {
        (row.job, row.machine): model.new_fixed_size_interval_var(model.new_int_var(0, horizon, ""), row.time, "")
        for row in times
    }
    for machine in machines:
        model.add_no_overlap(task[job, machine] for job in names)
    for job in names:
        for earlier, later in pairwise(machines):
            model.add(task[job, earlier].end_expr() <= task[job, later].start_expr())
    for one, other in combinations(names, 2):
        is_before = model.new_bool_var("")
        for machine in machines:
            model.add(task[one, machine].end_expr() <= task[other, machine].start_expr()).only_enforce_if(is_before)
            model.add(task[other, machine].end_expr() <= task[one, machine].start_expr()).only_enforce_if(~is_before)
    makespan = model.new_int_var(0, horizon, "")
    model.add_max_equality(makespan, [task[job, machines[-1]].end_expr() for job in names])
    model.minimize(makespan)
    return model


LINEAR = [roster, binpack, knapsack, mkp, setcover, facility, gap, maxcut, qap, lots, blend, transport]
MODELS = {
    "highs": {write.__name__: write for write in LINEAR},
    "cpsat": {write.__name__: write for write in [*LINEAR, tsp, flowshop]}
    | ROUTING_MODELS["cpsat"]
    | SCHEDULING_MODELS,
    "pyvrp": ROUTING_MODELS["pyvrp"],
}
