"""What tests and benchmarks simulate beyond the demo, whose parts are in twasflow.simulate."""
