-- One row per run of a sweep, best first. It is the latest that has the key $1, the run $2 and the problem $3.
with marked as (
    select runs.*, options -> 'sweep' as sweep, options ->> '$.sweep.key' as key, description -> 'parameters' as parameters
    from tabga_store.runs
    join tabga_store.searches using (search)
    join tabga_store.problems using (problem_schema)
)
-- A run that counts the fewest changes has no objective to show, so it speaks for its values only if it is infeasible.
select run_id, parameters, coalesce(violation > 0 or violation = 0 and purpose is null, false) as has_answer, sweep, updated
from marked
where key = (
    select arg_max(key, run_id) from marked
    where coalesce(key = $1, true) and coalesce(run_id = $2, true) and coalesce(problem = $3, true)
)
order by purpose nulls first, violation nulls last, best * sign desc, run_id
