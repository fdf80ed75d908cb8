//! Keeping a thread's shadow stack in step with the interpreter's events.
//!
//! Events alone are not enough: greenlets change stacks without any, and an error in another tool's callback
//! keeps one from us. So each event checks its frame's place against the shadow stack, and mends that.

use opscope::{Callee, Function, Stacks};
use pyo3::Python;

use crate::codes::{Codes, Shows};
use crate::cpython::{Address, OwnFrame};
use crate::local::Local;
use crate::receivers::Receivers;
use crate::shortcuts::Shortcuts;

/// Set in the address of a code object whose frames never show. No object lies at an odd address.
const HIDDEN: Address = 1;

/// A frame that has begun. The default is what lies below the root.
#[derive(Clone, Copy, Default, PartialEq)]
struct Call {
    frame: Address,
    code: Address,
}

impl Call {
    fn is_hidden(self) -> bool {
        self.code & HIDDEN != 0
    }

    #[inline(always)]
    fn is(self, frame: Option<OwnFrame>) -> bool {
        frame.map_or((0, 0), |frame| (frame.address(), frame.code())) == (self.frame, self.code & !HIDDEN)
    }
}

pub struct Calls {
    /// The session's, at hand.
    shortcuts: Shortcuts,
    /// The default call, then the frames of the probe's stack with the [`HIDDEN`] ones between them. It is
    /// empty until the first event.
    stack: Vec<Call>,
    receivers: Receivers,
}

impl Calls {
    pub fn new(codes: &Codes) -> Self {
        Calls { shortcuts: codes.shortcuts.clone(), stack: Vec::new(), receivers: Receivers::default() }
    }

    /// Pushes the innermost frame, if it is a known plain function's and stands right on the last call.
    #[inline(always)]
    fn try_push(&mut self, py: Python, code: Address) -> Option<Function> {
        let (frame, stack) = (OwnFrame::innermost(py)?, &mut self.stack);
        let function = self.shortcuts.plain(code)?;
        (stack.last()?.frame == frame.previous() && stack.len() != stack.capacity()).then(|| {
            stack.push(Call { frame: frame.address(), code });
            function
        })
    }

    #[inline(always)]
    fn ends_with(&self, frame: Option<OwnFrame>) -> bool {
        self.stack.last().is_some_and(|top| top.is(frame))
    }
}

impl Local {
    /// Does all of [`enter`](Self::enter) for the commonest kind of call, or else nothing. It runs no Python.
    #[inline(always)]
    pub fn try_enter(&mut self, py: Python, code: Address) -> Option<()> {
        self.calls.try_push(py, code).map(|function| self.probe.enter(function))
    }

    /// Likewise for [`resume`](Self::resume).
    #[inline(always)]
    pub fn try_resume(&mut self, py: Python, code: Address) -> Option<()> {
        self.calls.try_push(py, code).map(|function| self.probe.reenter(function))
    }

    /// Likewise for [`exit`](Self::exit).
    #[inline(always)]
    pub fn try_exit(&mut self, py: Python, code: Address) -> Option<()> {
        let call = Call { frame: OwnFrame::innermost(py)?.address(), code };
        self.calls.stack.pop_if(|top| *top == call).map(|_| self.probe.exit())
    }

    /// The innermost frame begins.
    #[inline(always)]
    pub fn enter(&mut self, frame: OwnFrame) {
        if self.calls.stack.last().is_none_or(|top| top.frame != frame.previous()) {
            self.follow(frame.caller());
        }
        if let Some(callee) = self.push(frame) {
            self.probe.enter(callee);
        }
    }

    /// The innermost frame, which is a generator's, goes on.
    pub fn resume(&mut self, frame: OwnFrame) {
        // A throw passes through the generators that delegate to this one, and they raise no events.
        let mut caller = frame.caller();
        while let Some(delegating) = caller.filter(|it| !self.calls.ends_with(caller) && it.is_generator()) {
            caller = delegating.caller();
        }
        if !self.calls.ends_with(caller) {
            self.take_over(frame.caller());
        }
        if let Some(callee) = self.push(frame) {
            self.probe.reenter(callee);
        }
    }

    /// The innermost frame returns, yields or is unwound.
    pub fn exit(&mut self, frame: OwnFrame) {
        match self.calls.stack.pop_if(|top| top.is(Some(frame))) {
            Some(top) if top.is_hidden() => {}
            Some(_) => self.probe.exit(),
            None => self.follow(frame.caller()),
        }
    }

    /// Sees to it that the shadow stack ends with `frame`, and returns its length.
    #[inline(always)]
    pub fn depth_of(&mut self, frame: OwnFrame) -> usize {
        self.follow(Some(frame));
        self.calls.stack.len()
    }

    #[inline(always)]
    fn follow(&mut self, frame: Option<OwnFrame>) {
        if !self.calls.ends_with(frame) {
            self.take_over(frame);
        }
    }

    #[inline(always)]
    fn push(&mut self, frame: OwnFrame) -> Option<Callee> {
        let (code, codes) = (frame.code(), &self.session.vocabulary.codes);
        let callee = self.calls.shortcuts.get(code).or_else(|| codes.callee(code, || frame.access_code()));
        let callee = callee.filter(|(_, shows)| *shows != Shows::Never);
        let code = if callee.is_some() { code } else { code | HIDDEN };
        self.calls.stack.push(Call { frame: frame.address(), code });
        Some(match callee? {
            (function, Shows::Plain) => function.into(),
            (function, shows) => function.on(self.calls.receivers.class_of(
                frame.first_argument(),
                shows,
                &self.session.profiler,
            )),
        })
    }

    /// Makes the shadow stack that of `leaf`. The calls that the two have in common go on undisturbed.
    #[cold]
    fn take_over(&mut self, leaf: Option<OwnFrame>) {
        let mut frames = Vec::from_iter(std::iter::successors(leaf, |frame| frame.caller()));
        frames.reverse();
        let calls = self.calls.stack.iter().skip(1);
        let shared = calls.clone().zip(&frames).take_while(|(call, frame)| call.is(Some(**frame))).count();
        if shared == 0 {
            self.probe.clear_stack();
            self.probe.set_stacks(Stacks::Shadow);
        } else {
            self.probe.unwind(calls.take(shared).filter(|call| !call.is_hidden()).count());
        }
        self.calls.stack.resize(1 + shared, Call::default());
        for frame in &frames[shared..] {
            if let Some(callee) = self.push(*frame) {
                self.probe.restore(callee);
            }
        }
    }
}
