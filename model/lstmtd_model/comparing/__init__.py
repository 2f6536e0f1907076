"""Fits models to recorded dopamine, beside nulls that know only when the events were."""
