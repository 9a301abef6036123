-- One row per member, weighed by its merit. If any is negative, all are shifted by mean |merit| + |worst|.
-- An infeasible member weighs half of the worst feasible one at most, and less as it violates more.
select * exclude (merit, best, worst, mildest, shift), coalesce(best + shift, 1) as heaviest, case
    when violation = 0 then merit + shift
    when violation < 'infinity' then coalesce(worst + shift, 1) / 2 * (mildest / violation)
    else 0
end as weight
from (
    select * exclude (mean_size), case when worst < 0 then mean_size - worst else 0 end as shift
    from (
        select *,
            max(merit) over everyone as best,
            min(merit) over everyone as worst,
            favg(abs(merit)) over everyone as mean_size,
            min(nullif(violation, 0)) over everyone as mildest
        from merits
        window everyone as (partition by run_id, generation, island)
    )
)
