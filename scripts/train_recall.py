"""Train the bundled recall models: seed 0 of the recorded experiment `recall`, at its rates."""

import course_lib as cl
from course_lib.paths import CHECKPOINTS
from course_lib.teaching import recorded
from scripts.tasks import recall


def main() -> None:
    for contender in recall.CONTENDERS:
        rate = float(recorded("recall").values("rate", model=contender)[0])
        cl.save(recall.trained(0, rate, contender), CHECKPOINTS / f"recall-{contender}")
        print(f"Saved recall-{contender}", flush=True)


if __name__ == "__main__":
    main()
