"""foxflow: a durable flow engine for coding agents.

The public interface is the command line, the RPC methods and flow files. Every module of this package is internal.
"""

__version__ = "0.1.0"
__all__ = ["__version__"]
