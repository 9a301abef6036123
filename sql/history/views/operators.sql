-- One row per operator of a run, with what its evaluations yielded.
with scored as (
    select run_id, e.individual_id, e.origin, e.parent_1, e.error is not null as failed,
        coalesce(e.violation, 'infinity') as violation, coalesce(e.fitness * r.sign, '-infinity') as score
    from tabga_store.evaluations as e
    join tabga_store.runs as r using (run_id)
),
counts as (
    select child.run_id, child.origin, count(*) as evaluations, count(*) filter (child.failed) as failures,
        count(*) filter (
            child.violation < parent.violation or (child.violation = parent.violation and child.score > parent.score)
        ) as improvements
    from scored as child
    left join scored as parent on parent.run_id = child.run_id and parent.individual_id = child.parent_1
    group by all
)
select run_id, r.origins[c.origin + 1] as origin, c.evaluations, c.failures, c.improvements,
    c.improvements / c.evaluations as yield
from counts as c
join tabga_store.runs as r using (run_id)
order by run_id, c.origin
