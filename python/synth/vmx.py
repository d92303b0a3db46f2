"""VMX mnemonics and registers, for a PowerPC stream: `vmx.vaddfp(vmx.v2, vmx.v3, vmx.v4)`."""

from synth import _core

globals().update(_core.vmx_names)
