-- One row per survivor: the mate that it draws from the other survivors. Each suitor has its own copy of its run's rows.
select arg_min(slot, wait) as slot
from waits
where not is_suitor
group by suitor
