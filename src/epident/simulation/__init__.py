"""Exact simulation of outbreaks, and of what a study would see of them."""

from epident.simulation.observation import observe
from epident.simulation.simulator import Simulation, Simulator, simulate

__all__ = ["Simulation", "Simulator", "observe", "simulate"]
