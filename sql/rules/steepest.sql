-- One row per climber: its best neighbour, ties broken at random.
select arg_min(slot, (violation, -score, random, slot)) as slot
from neighbours
group by run_id
