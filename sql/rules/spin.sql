-- One row per spin: the member whose slice it lands in. A spin on a boundary belongs to the later slice.
-- The wheel is cut into equal sectors, so that a spin meets only the slices in its own: an ASOF join costs far more.
select spin, slot
from spins
join (
    select *, unnest(range(floor(start * sectors())::int, floor(cdf * sectors())::int + 1)) as sector
    from (select run_id, slot, (running - slice) / total as start, cdf from wheel where slice > 0)
) as slices on spins.run_id = slices.run_id and floor(point * sectors())::bigint = sector
where start <= point and point < cdf
