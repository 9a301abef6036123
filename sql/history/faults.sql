-- One row per stored value that tabga never writes, and that would mislead it or lead out of the file.
with run_faults as (
    select 'run ' || coalesce(run_id, 0) || ' has a wrong ' || case
        when run_id is null or count(*) over (partition by run_id) > 1 then 'run_id'
        when not coalesce(regexp_full_match(search, '\w{1,64}'), false) then 'search'
        when not coalesce(problem_schema in (select problem_schema from tabga_store.problems), false)
            then 'problem_schema'
        when not coalesce(list_contains($wheels, wheel), false) then 'wheel'
        when not coalesce(sign in (-1, 1), false) then 'sign'
        when not coalesce(bits > 0, false) then 'bits'
        when not coalesce(evaluations >= 0 and failures >= 0, false) then 'count of evaluations'
        when started is null or updated is null or seconds is null then 'time'
        when problem is null or algorithm is null or status is null then 'name'
        when json_type(settings) is distinct from 'OBJECT' then 'settings'
        when seed is null then 'seed'
        when origins is null then 'origins'
    end as fault
    from tabga_store.runs
),
search_faults as (
    select 'a search has a wrong ' || case
        when not coalesce(first_run > 0 and runs > 0 and parcels > 0, false) then 'count'
        when json_type(options) is distinct from 'OBJECT' then 'options'
    end as fault
    from tabga_store.searches
),
problem_faults as (
    select 'a problem has a wrong ' || case
        when not coalesce(regexp_full_match(problem_schema, 'tabga_problem_\w+'), false) then 'problem_schema'
        when not coalesce(list_has_all(json_keys(description), $description), false) then 'description'
        when len(json_keys(description, 'objectives')) = 0 then 'list of objectives'
        when json_type(fingerprint) is distinct from 'OBJECT' then 'fingerprint'
        when views is null then 'list of views'
    end as fault
    from tabga_store.problems
)
from (from run_faults union all from search_faults union all from problem_faults)
where fault is not null
order by fault
