-- One row per generation: its members that match a pattern of 0, 1 and *, and how many its wheel expects to pick.
create or replace macro schema_history(run, pattern) as table
select
    run_id, generation,
    count(*) as size,
    count(*) filter (matches) as instances,
    avg(fitness) filter (matches) as schema_fitness,
    avg(fitness) as mean_fitness,
    coalesce(sum(probability) filter (matches), 0) * count(*) / count(distinct island) as expected
from (
    select p.*, case
        when regexp_full_match(pattern, '[01*]+') and length(pattern) = bit_length(p.genome)
        then p.genome::varchar like replace(pattern, '*', '_')
        else error('The pattern must be ' || bit_length(p.genome) || ' characters of 0, 1 and *.')
    end as matches
    from populations as p
    where p.run_id = run
)
group by all
order by generation
