"""Reads an experiment's training, trial by trial. Each cohort has a transaction of its own."""

from collections.abc import Iterator

import numpy as np

from lstmtd_model.validation import InputError
from lstmtd_results import trial_tables
from lstmtd_results.schemas import ACTIVE
from lstmtd_results.trial_schemas import Acquisition, NetworkTrials
from lstmtd_service.errors import Unfinished
from lstmtd_service.store import conditions, experiments, networks, trials
from lstmtd_service.store.database import Database


class StoredTrials:
    def __init__(
        self, database: Database, experiment_id: str, condition: int | None, network: int | None
    ) -> None:
        self._database, self._network = database, network
        with database.read() as connection:
            self.experiment = experiments.find(connection, experiment_id)
            if condition is not None:
                conditions.find(connection, experiment_id, condition)
            cohorts = trials.recorded_cohorts(connection, experiment_id, condition)
        self.provenance = experiments.provenance(self.experiment)
        record = self.provenance.spec.record
        asked_for = record.each_trial and (network or 0) < (record.networks or 0)
        self.cohorts = [(number, first) for number, first in cohorts if self._indices(first)]
        if record.each_trial is None:
            raise InputError(
                "record",
                "an earlier release trained this, and kept no single trials; train it again",
            )
        if not (asked_for and self.cohorts):
            if asked_for and self.experiment.status in ACTIVE:
                raise Unfinished("No trial has been stored yet; wait for the experiment.")
            raise InputError(
                "record",
                "no such trials were kept; record.networks and record.each_trial ask for them",
            )

    @property
    def conditions(self) -> list[int]:
        return list(dict.fromkeys(number for number, _ in self.cohorts))

    def tables(self, start: tuple[int, int] = (0, 0)) -> Iterator[NetworkTrials]:
        """From this condition and network on."""
        key, finished = self.experiment.id, self.experiment.status == "succeeded"
        for number, first in self.cohorts:
            wanted = [index for index in self._indices(first) if (number, index) >= start]
            if not wanted:
                continue
            with self._database.read() as connection:
                condition = conditions.find(connection, key, number).condition
                responses = trials.load(connection, key, (number, first), "responses")
            ids = {index: networks.network_id(key, number, index) for index in wanted}
            yield from trial_tables.tables(condition, responses, ids, number, finished)

    def acquisition(self, number: int) -> Acquisition:
        key, training = self.experiment.id, self.provenance.training
        with self._database.read() as connection:
            condition = conditions.find(connection, key, number).condition
            own = (place for place in self.cohorts if place[0] == number)
            courses = np.concatenate([trials.load(connection, key, p, "courses") for p in own])
        if self._network is not None:
            courses = courses[courses["network"] == self._network]
        if not len(courses):
            raise InputError("network", "it diverged in its first block, and so has no trials")
        caveat = training.caveat() if training else ""
        return trial_tables.acquisition(condition, courses, number, caveat)

    def _indices(self, first: int) -> list[int]:
        cohort = range(first, first + conditions.COHORT_SIZE)
        return [index for index in cohort if self._network in (None, index)]
