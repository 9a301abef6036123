-- One row per locus of each generation: the share of ones there, among all members and among a schema's instances.
-- A locus outside the schema that follows the instances' own bit as they spread is hitchhiking.
with members as (
    select generation, genome, genome::varchar like replace($pattern, '*', '_') as matches
    from populations
    where run_id = $run
)
select
    generation, locus, $pattern[locus] as symbol,
    count(*) filter (matches) as instances,
    avg(get_bit(genome, locus::integer - 1)) as ones,
    avg(get_bit(genome, locus::integer - 1)) filter (matches) as ones_in_instances
from members, generate_series(1, length($pattern)) as loci(locus)
group by generation, locus
order by generation, locus
