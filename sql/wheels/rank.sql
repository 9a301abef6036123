-- One row per member, weighed by the rank method: each place takes 2/3 of what is left, and the last takes the rest.
select *, 1 as heaviest,
    pow(1 / 3, place - 1) * case when place < scored then 2 / 3 when place = scored then 1 else 0 end as weight
from (
    select *,
        row_number() over (everyone order by violation, score desc, slot) as place,
        count(nullif(violation, 'infinity')) over everyone as scored
    from merits
    window everyone as (partition by run_id, generation, island)
)
