"""What is known of one measure in one period, in sums that add up over months."""
