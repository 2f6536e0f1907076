"""A comparison as a job: its stored days, handed to the model package an animal at a time."""

import itertools
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from lstmtd_model.comparing import methods, verdict
from lstmtd_model.comparing.animal import Animal, AnimalResult, Chosen, Loader, Model, Samples
from lstmtd_model.comparing.days import FOLDS, Schedule
from lstmtd_model.comparing.learners import Given, Learner
from lstmtd_model.kernel.describing import describe
from lstmtd_model.kinds import registry, resolving
from lstmtd_model.measures.stepping import Timing, default_step
from lstmtd_model.specs.comparison import NULLS, ComparisonSpec, Outcome, Session
from lstmtd_model.specs.events import Events
from lstmtd_model.specs.model import ModelInfo
from lstmtd_model.tasks.paradigms import plain_task
from lstmtd_model.validation import InputError, nearest, within
from lstmtd_results.recording_schemas import Prediction
from lstmtd_service.errors import NotFound
from lstmtd_service.recordings import predicting
from lstmtd_service.settings import Settings
from lstmtd_service.store import answers, recorded_traces, recordings, tables
from lstmtd_service.store.database import Database
from lstmtd_service.store.rows import JobRow
from lstmtd_service.units import Job

KIND, OUTCOME = "comparison", "outcome"
_LEAST_TRIALS = 2 * FOLDS


def part_of(number: int) -> str:
    return f"animal {number}"


class Study:
    def __init__(self, spec: ComparisonSpec, database: Database, settings: Settings) -> None:
        self.spec, self._database, self._settings = spec, database, settings
        usual = [] if spec.predictions else list(registry.kinds())
        try:
            wanted = dict.fromkeys(usual if spec.models is None else spec.models)
            self.kinds = [registry.find(name).name for name in wanted]
        except InputError as error:
            raise InputError("models", error.problems[0][1]) from None
        self.days: dict[str, list[Loader]] = {}
        for session in spec.sessions:
            samples = partial(self._samples, session) if session.trace else None
            loader = Loader(session.day, partial(self._events, session), samples)
            self.days.setdefault(session.animal, []).append(loader)

    def admit(self) -> tuple[ComparisonSpec, list[str]]:
        """The spec with its models and step settled, and the models' versions."""
        spec = self.spec
        if len(spec.sessions) > 1 and spec.predictions:
            raise InputError("predictions", "are of one recording; give one session")
        for name in spec.predictions.keys() & {*self.kinds, *NULLS, "measured"}:
            raise InputError("predictions", f"the name {name!r} is taken; choose another")
        if not (self.kinds or spec.predictions) or {*self.kinds} & {*NULLS, "measured"}:
            raise InputError("models", "name one or more, none of them called as a null is")
        self._check_parameters()
        for place, session in enumerate(spec.sessions):
            try:
                with self._database.read() as connection:
                    recordings.find(connection, session.recording)
                    if session.trace:
                        recorded_traces.find(connection, session.recording, session.trace)
            except NotFound as error:
                raise InputError(f"sessions[{place}]", str(error)) from None
        for name in spec.predictions:
            self._given(name)
        for animal, days in self.days.items():
            with within(f"animal {animal}"):
                _check_days(days)
        every = (day.events() for days in self.days.values() for day in days)
        step_s = spec.step_s or default_step(Timing.of(every).interval_s)
        self.spec = spec.model_copy(update={"models": self.kinds, "step_s": step_s})
        for animal in self.days:
            self.models(self.schedule(animal))
        return self.spec, [resolving.version(registry.find(kind)) for kind in self.kinds]

    def schedule(self, animal: str) -> Schedule:
        days = self.days[animal]
        assert self.spec.step_s
        full_size = max(events.full_size for day in days if (events := day.events()).rewards)
        with within(f"animal {animal}"):
            return Schedule.of(lambda: (day.events() for day in days), self.spec.step_s, full_size)

    def models(self, schedule: Schedule) -> tuple[dict[str, Model], dict[str, str]]:
        """Those that suit this animal's design, and why each of the others does not."""
        models: dict[str, Model] = {name: self._given(name)[1] for name in self.spec.predictions}
        refused = {}
        for kind in self.kinds:
            try:
                models[kind] = Learner.naive(
                    kind,
                    schedule.design,
                    self._parameters(kind),
                    self.spec.seed,
                    self._settings.engine,
                )
            except InputError as error:
                if error.problems[0][0] == "parameters":
                    raise
                refused[kind] = f"Not scored: {error}."
        return models, refused

    def infos(self) -> dict[str, ModelInfo]:
        given = {name: self._given(name)[0].model for name in self.spec.predictions}
        renamed = {
            k: v if k == v.name else v.model_copy(update={"title": k}) for k, v in given.items()
        }
        return renamed | {kind: describe(registry.find(kind)) for kind in self.kinds}

    def _parameters(self, kind: str) -> dict[str, list[bool | int | float | str]]:
        fields, wanted = registry.find(kind).Parameters.model_fields, self.spec.parameters
        return {
            name: values
            for name in fields
            if (values := wanted.get(f"{kind}.{name}") or wanted.get(name))
        }

    def _check_parameters(self) -> None:
        known = [
            f"{prefix}{name}"
            for kind in self.kinds
            for name in registry.find(kind).Parameters.model_fields
            for prefix in ("", f"{kind}.")
        ]
        for name in self.spec.parameters.keys() - known:
            raise InputError(
                "parameters", f"no chosen model has {name!r}; {nearest(name, known[::2])}"
            )
        for kind in self.kinds:
            for name, values in self._parameters(kind).items():
                for value in values:
                    registry.find(kind).parameters_for({name: value}, plain_task())

    def _given(self, name: str) -> tuple[Prediction, Given]:
        key = self.spec.predictions[name]
        with self._database.read() as connection:
            description, steps = answers.load(connection, tables.predictions, key)
        prediction = predicting.stored_prediction(key, description, steps, 4)
        if prediction.recording_id != self.spec.sessions[0].recording:
            raise InputError("predictions", f"{name!r} is of another recording")
        return prediction, Given(steps["time_s"].copy(), steps["dopamine"].copy())

    def _events(self, session: Session) -> Events:
        with self._database.read() as connection:
            return recordings.events(connection, session.recording)

    def _samples(self, session: Session) -> Samples:
        with self._database.read() as connection:
            return recorded_traces.samples(connection, session.recording, session.trace or "")


def _check_days(days: list[Loader]) -> None:
    if len({day.day for day in days}) < len(days):
        raise InputError("", "has a day twice; give two sessions of one day different names")
    if not any(day.events().rewards for day in days):
        raise InputError("", "has no reward on any day; is the reward's label right?")
    traced = (day.events() for day in days if day.samples)
    trials = sum(len(events.onsets or events.rewards) for events in traced)
    if trials < _LEAST_TRIALS:
        raise InputError("", f"has {trials} trials with a trace, and needs {_LEAST_TRIALS} or more")


def compare(database: Database, settings: Settings, job: Job, _: JobRow, text: str) -> None:
    study = Study(ComparisonSpec.model_validate_json(text), database, settings)
    infos, names, done = study.infos(), list(study.days), itertools.count(1)
    stages, described = len(names) * (len(infos) + 1), {}

    def choose(animal: Animal, model: Model) -> Chosen | None:
        chosen = animal.choose(model)
        job.report(next(done) / (stages + 1))
        return chosen

    def one(number: int) -> AnimalResult:
        schedule = study.schedule(names[number])
        models, refused = study.models(schedule)
        described[number] = {infos[name].title: model for name, model in models.items()}
        if saved := job.saved(part_of(number)):
            job.report(max(itertools.islice(done, len(infos) + 1)) / (stages + 1))
            return AnimalResult.model_validate_json(saved)
        animal = Animal(names[number], study.days[names[number]], schedule, study.spec, job.call)
        animal.check_traces()
        found = dict(
            zip(models, choosing.map(partial(choose, animal), models.values()), strict=True)
        )
        refused |= {
            name: "Not scored: every candidate diverged." for name in found if not found[name]
        }
        result = animal.score({name: item for name, item in found.items() if item}, refused)
        job.save(part_of(number), result.model_dump_json())
        job.report(next(done) / (stages + 1))
        return result

    with ThreadPoolExecutor(job.slots) as choosing, ThreadPoolExecutor(job.slots) as scoring:
        animals = list(scoring.map(one, range(len(names))))
    first = {
        k: m for number in sorted(described, reverse=True) for k, m in described[number].items()
    }
    ranked, step_s = verdict.trusted(animals), study.spec.step_s or 0
    outcome = Outcome(
        **verdict.judge(animals, {name: info.title for name, info in infos.items()})._asdict(),
        over="animals" if len(ranked) > 1 else "trials",
        fits=[fit for animal in animals for fit in animal.fits],
        similarity=verdict.similarity(ranked),
        step_s=step_s,
        notes=[note for animal in animals for note in animal.notes],
        methods=methods.describe(study.spec, step_s, first, animals),
        references=list(dict.fromkeys(text for info in infos.values() for text in info.references)),
    )
    job.save(OUTCOME, outcome.model_dump_json())
