"""How long a run lasts, and what follows from that: its learning rate and when it validates."""

import math

from nmt.training.settings import TrainingSettings

CURVE_POINTS = 20
MAX_OVERHEAD = 0.04  # of what a command's minutes leave for training, the share for validating and saving
MAX_WARMUP_SHARE = 0.3
CAP_EPOCHS, CAP_STEPS, CAP_POINTS = 100, 300_000, 100  # for a run with no budget


class Schedule:
    def __init__(self, settings: TrainingSettings, steps_per_epoch: float) -> None:
        self.settings = settings
        self.seconds = 60 * (settings.minutes or math.inf)
        self.most_recording_seconds = math.inf
        self.steps: float = settings.steps or math.inf
        if settings.epochs:
            self.steps = min(self.steps, math.ceil(settings.epochs * steps_per_epoch))
        if not settings.budgeted:
            self.steps = min(CAP_STEPS, math.ceil(CAP_EPOCHS * steps_per_epoch))
        self.points = settings.validations if settings.budgeted else CAP_POINTS

    def fit_into(self, seconds: float) -> None:
        """What the rest of a command leaves of its minutes."""
        self.seconds, self.most_recording_seconds = seconds, MAX_OVERHEAD * seconds

    def progress(self, step: int, seconds: float) -> float:
        """The share of the budget that is spent."""
        return min(1.0, max(step / self.steps, seconds / self.seconds))

    def rate(self, step: int, seconds: float) -> float:
        """The learning rate of the update that follows `step` finished ones."""
        settings, progress = self.settings, self.progress(step, seconds)
        warmup = max((step + 1) / (settings.warmup_steps or 1), progress / MAX_WARMUP_SHARE)  # 1 at the peak
        if warmup < 1:
            return settings.learning_rate * warmup
        match settings.decay:
            case "linear":
                peak = progress / warmup
                return settings.learning_rate * (1 - progress) / (1 - peak)
            case "inverse_sqrt":
                return settings.learning_rate / math.sqrt(warmup)
        return settings.learning_rate

    def validates(self, step: int, progress: float, validations: int, recording_seconds: float) -> bool:
        """`recording_seconds` have gone to validating and saving so far."""
        if progress == 1:
            return True
        if self.settings.validate_every:
            return step % self.settings.validate_every == 0
        if recording_seconds > progress * self.most_recording_seconds:
            return False
        if (1 - progress) * self.seconds < recording_seconds / max(validations, 1):
            return False  # it would outlast the minutes, and the last one would follow at once
        return progress * self.points >= validations + 1

    def has_stalled(self, validations: int, since_best: int) -> bool:
        return not self.settings.budgeted and validations >= CURVE_POINTS and since_best >= self.settings.patience
