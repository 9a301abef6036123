-- One row per individual among the best n of everything tested up to a generation, by the rule of full elitism.
create or replace macro elite(run, generation, n) as table
with latest as (
    select max(e.individual_id) as individual_id,
        arg_max(e.violation, e.individual_id) as violation, arg_max(e.fitness * r.sign, e.individual_id) as score
    from tabga_store.evaluations as e
    join tabga_store.runs as r on r.run_id = e.run_id
    where e.run_id = run and e.generation <= generation and e.error is null
    group by e.genome
),
best as (from latest order by latest.violation, latest.score desc nulls last, latest.individual_id desc limit n)
select i.*
from individuals as i
join best on best.individual_id = i.individual_id
where i.run_id = run
order by best.violation, best.score desc nulls last, best.individual_id desc
