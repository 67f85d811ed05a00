"""Why a run failed: one masked model of an explanation, which every view is drawn from."""
