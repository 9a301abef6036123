-- One row per member, with the rank of the mate that it takes, or 0: the best takes the worst, the second best the
-- second worst, and so on. The middle one of an odd number does not breed, unless it is alone.
select slot, case when 2 * rank <= size or size = 1 then size + 1 - rank else 0 end as mate
from ranked
