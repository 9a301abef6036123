-- One row per individual among the best n of everything tested up to a generation, by the rule of full elitism.
create or replace macro elite(run, generation, n) as table
with latest as (
    select max(e.individual_id) as individual_id
    from tabga_store.evaluations as e
    where e.run_id = run and e.generation <= generation and e.error is null
    group by e.genome
)
select i.*
from individuals as i
join tabga_store.runs as r on r.run_id = i.run_id
where i.run_id = run and i.individual_id in (select latest.individual_id from latest)
order by i.violation, i.fitness * r.sign desc nulls last, i.individual_id desc
limit n
