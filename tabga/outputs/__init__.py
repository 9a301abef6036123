"""What people take away: answers, comparisons, exports and reports."""
