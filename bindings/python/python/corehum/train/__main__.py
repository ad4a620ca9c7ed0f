"""`python -m corehum.train` is `corehum-train`."""

from corehum.train.command import main

raise SystemExit(main())
