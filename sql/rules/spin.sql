-- One row per spin: the first member whose CDF is above the spin's point.
-- Slices and spins are laid on one line and read from the top down, which costs less than an ASOF join.
select last_value(slot ignore nulls) over (partition by run_id order by point desc, rank desc nulls first) as slot
from (
    select run_id, cdf as point, rank, slot, null as spin from wheel
    union all
    select run_id, point, null, null, spin from spins
)
qualify spin is not null
order by spin
