//! Facts about a whole function.

use super::instr::spelled_flags;

spelled_flags! {
    /// The yes-or-no facts about a function. Their words are MIR's keys.
    Properties {
        /// It calls `setjmp` or the like.
        RETURNS_TWICE = 0 "exposesReturnsTwice",
        /// Its generic instructions are legal.
        LEGALIZED = 1 "legalized",
        /// Its generic registers have banks.
        BANKS_SELECTED = 2 "regBankSelected",
        /// GlobalISel has selected it.
        SELECTED = 3 "selected",
        /// GlobalISel gave up on it.
        FAILED_ISEL = 4 "failedISel",
        /// Live-ins and kill flags are accurate.
        TRACKS_LIVENESS = 5 "tracksRegLiveness",
        /// It has Windows unwind directives.
        HAS_WIN_CFI = 6 "hasWinCFI",
        /// It has no `PHI`.
        NO_PHIS = 7 "noPhis",
        /// Every virtual register has one def.
        SSA = 8 "isSSA",
        /// It has no virtual register.
        NO_VREGS = 9 "noVRegs",
        /// It has a `FAKE_USE`.
        HAS_FAKE_USES = 10 "hasFakeUses",
        /// It calls `llvm.eh.return`.
        CALLS_EH_RETURN = 11 "callsEHReturn",
        /// It calls `llvm.eh.unwind.init`.
        CALLS_UNWIND_INIT = 12 "callsUnwindInit",
        /// An exception can continue in it.
        HAS_EH_CONTINUATION = 13 "hasEHContTarget",
        /// It has exception scopes.
        HAS_EH_SCOPES = 14 "hasEHScopes",
        /// It has exception funclets.
        HAS_EH_FUNCLETS = 15 "hasEHFunclets",
        /// The outliner made it.
        OUTLINED = 16 "isOutlined",
        /// Debug values name instructions rather than registers.
        DEBUG_INSTR_REF = 17 "debugInstrRef",
        /// It is known not to verify.
        FAILS_VERIFICATION = 18 "failsVerification",
        /// Debug values follow the user's variables after allocation.
        TRACKS_DEBUG_VALUES = 19 "tracksDebugUserValues",
        /// It takes its own frame's address.
        FRAME_ADDRESS_TAKEN = 20 "isFrameAddressTaken",
        /// It takes its return address.
        RETURN_ADDRESS_TAKEN = 21 "isReturnAddressTaken",
        /// It has a `STACKMAP`.
        HAS_STACK_MAP = 22 "hasStackMap",
        /// It has a `PATCHPOINT`.
        HAS_PATCH_POINT = 23 "hasPatchPoint",
        /// It moves the stack pointer outside its prologue and epilogues.
        ADJUSTS_STACK = 24 "adjustsStack",
        /// It makes a call that returns.
        HAS_CALLS = 25 "hasCalls",
        /// It moves the stack pointer in a way that cannot be tracked.
        OPAQUE_STACK_ADJUSTMENT = 26 "hasOpaqueSPAdjustment",
        /// It calls `va_start`.
        HAS_VA_START = 27 "hasVAStart",
        /// It is variadic and has a `musttail` call.
        VARIADIC_MUST_TAIL = 28 "hasMustTailInVarArgFunc",
        /// It has a tail call.
        HAS_TAIL_CALL = 29 "hasTailCall",
        /// Its callee-saved registers have been chosen.
        CALLEE_SAVED_CHOSEN = 30 "isCalleeSavedInfoValid",
    }
}

impl Properties {
    /// With one of these, the verifier checks only a function's handles, as LLVM's checks nothing.
    pub const UNVERIFIED: Properties =
        Properties::FAILED_ISEL.union(Properties::FAILS_VERIFICATION);

    /// Those that MIR lists under `frameInfo`.
    pub(crate) const FRAME: Properties = Properties::from_bits_truncate(u32::MAX << 20);
}
