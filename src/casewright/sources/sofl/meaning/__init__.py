"""Looks up the names in SOFL's trees and types them, which gives expressions of the core."""
