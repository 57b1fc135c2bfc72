"""One line of the doctor's report."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Finding:
    verdict: Literal["ok", "warn", "FAIL"]
    subject: str
    text: str  # unless all is well, it ends with what to do

    def __str__(self) -> str:
        return f"{self.verdict:4}  {self.subject}: {self.text}"
