-- One row per member, with its slice of the wheel. If no member has any weight, the feasible ones share it equally.
-- Slices are whole numbers, so they add up alike in any order, and the CDF ends at exactly 1.
select *, slice / greatest(total, 1) as probability, running / greatest(total, 1) as cdf
from (
    select *,
        row_number() over ranks as rank,
        sum(slice) over (ranks rows unbounded preceding) as running,
        sum(slice) over (ranks rows between unbounded preceding and unbounded following) as total
    from (
        select *, (2 ** 52 * case when heaviest > 0 then weight / heaviest else (violation = 0)::int end)::bigint as slice
        from weighted
    )
    window ranks as (partition by run_id, generation, island order by violation, score desc, slot)
)
