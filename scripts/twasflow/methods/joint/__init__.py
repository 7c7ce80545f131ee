"""The joint model: genes claim association signals, against variants that act on their own."""

from twasflow.methods.joint.method import Joint

METHOD = Joint
