"""Compares learning algorithms: trains each on fixed tasks and seeds, and measures its exact gap.

Read protocol.py first, for the rules, and then harness.py, which is one run.

    task.py, ledger.py       the environments that a learner gets, and the count of its moves
    scoring.py, streams.py   measuring an agent without disturbing its learner
    driver.py, workers.py    all of a method's runs, each in a process apart (job.py, worker.py)
    logger.py                the same folder, from a user's own loop
    folder.py, code.py       what is stored, and which version of the user's code made it
    results.py, notes.py     a method's figures (statistics.py), and what makes them doubtful
    baselines.py             the runs that ship, in study-1/
"""
