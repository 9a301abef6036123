-- One row per member of a generation, with its rank and the figures that a wheel is built from.
-- `score` is the fitness, negated when minimising. A failed member has an infinite violation.
select *,
    row_number() over whole as rank,
    count(feasible_score) over whole as feasible,
    count(nullif(violation, 'infinity')) over whole as scored,
    min(feasible_score) over whole as worst,
    avg(feasible_score) over whole as mean,
    avg(abs(feasible_score)) over whole as mean_size,
    stddev_pop(feasible_score) over whole as sigma,
    -- What an infeasible member weighs beside the worst feasible one: half at most, and less as it violates more.
    min(nullif(violation, 0)) over whole / violation / 2 as discount
from (select *, case when violation = 0 then score end as feasible_score from members)
window whole as (
    partition by run_id, generation, island
    order by violation, score desc, slot
    rows between unbounded preceding and unbounded following
)
