"""Compares learning algorithms: trains each on fixed tasks and seeds, and measures its exact gap.

A *method* is an algorithm with one choice of hyperparameters, and a *run* is one method on one task
with one seed. Read protocol.py first, for the rules, and then harness.py, which drives one run.

    task.py, ledger.py       the environments that a learner gets, and the count of its moves
    scoring.py, streams.py   measuring an agent without disturbing its learner's clock or RNGs
    settings.py              a learner's hyperparameters, from the command line
    driver.py, workers.py    all of a method's runs, in worker processes (job.py, worker.py)
    logger.py                the same results, from a user's own training loop
    folder.py, code.py       what is stored, and which version of the user's code made it
    results.py, notes.py     a method's scores (statistics.py), and the caveats that go with them
    baselines.py             the runs that ship, in study-1/
"""
