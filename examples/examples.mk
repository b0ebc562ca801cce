# The examples whose libraries pin their own versions, each in a venv of its own.
# `make examples` runs all three, and `make example-torchrl` one.
LIBRARIES := torchrl tianshou rllib

.PHONY: examples $(LIBRARIES:%=example-%)

examples: $(LIBRARIES:%=example-%)

$(LIBRARIES:%=example-%): example-%: .venv-%/.installed
	.venv-$*/bin/python examples/$*_ppo.py

$(LIBRARIES:%=.venv-%/.installed): .venv-%/.installed: examples/requirements-%.txt constraints.txt pyproject.toml
	$(PYTHON) -m venv .venv-$*
	.venv-$*/bin/python -m pip install --quiet -c constraints.txt -r $< -e .
	touch $@
