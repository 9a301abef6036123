-- One row per survivor, best first: the best of parents and children together, each solution once.
-- The newer wins a tie, which lets a population drift across a plateau.
select unnest(best).slot as slot, unnest(range(1, len(best) + 1)) as rank, len(best) as size
from (
    select min(standing, population_size()) as best
    from (
        select run_id, min({'violation': violation, 'loss': -score, 'age': -individual_id, 'slot': slot}) as standing
        from candidates
        where violation < 'infinity'
        group by run_id, fingerprint
    )
    group by run_id
)
