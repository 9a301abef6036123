"""A year in a shop's stockroom. Any program will do that reads JSON and prints its result last."""

import json
import random
import sys

DAYS, DELIVERY_DAYS = 365, 4
PER_ORDER, PER_UNIT_DAY = 60.0, 0.05

policy = json.load(sys.stdin)
customers = random.Random(1)  # Every policy meets the same year. For a new one each time, use $TABGA_SEED.
stock, cost, wanted, sold = 100, 0.0, 0, 0
deliveries = {}

for day in range(DAYS):
    stock += deliveries.pop(day, 0)
    demand = int(customers.expovariate(1 / 12))
    sale = min(stock, demand)
    stock, wanted, sold = stock - sale, wanted + demand, sold + sale
    if stock + sum(deliveries.values()) <= policy["reorder_at"]:
        deliveries[day + DELIVERY_DAYS] = policy["order_size"]
        cost += PER_ORDER
    cost += PER_UNIT_DAY * stock

print(json.dumps({"cost": round(cost, 2), "served": sold / wanted}))
