-- One row per survivor: the best candidate, ties broken at random, and then draws without replacement.
select unnest(([best] || [slot for slot in drawn if slot != best])[:population_size()]) as slot
from (
    select arg_min(slot, (violation, -score, tie_break)) as best, arg_min(slot, wait, population_size()) as drawn
    from waits
    group by run_id
)
