-- One row per run, with how it came out. A name that several versions of a problem share is numbered.
-- The quickest runs of a search end first, so none of them counts until all have ended.
with versions as (
    select problem_schema, min(run_id) as first_run, arg_min(problem, run_id) as name
    from tabga_store.runs
    group by problem_schema
),
names as (
    select problem_schema,
        case when count(*) over namesakes = 1 then name
        else name || ' v' || row_number() over (namesakes order by first_run) end as problem
    from versions
    window namesakes as (partition by name)
)
select
    run_id, names.problem, algorithm, settings::varchar as settings, seed, (settings ->> 'target')::double as target,
    evaluations_to_target, generations_to_target, best, best * sign as score,
    violation, coalesce(violation = 0, false) as feasible,
    len(json_keys(description, 'objectives')) > 1 as is_trade_off,
    bool_and(stop_reason is not null) over (partition by search) as has_ended
from tabga_store.runs
join tabga_store.problems using (problem_schema)
join names using (problem_schema)
order by run_id
