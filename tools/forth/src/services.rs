//! The instructions that run outside the dispatch loop: output, allocation and whole blocks of memory.

use crate::memory::CELL;
use crate::observer::{Tally, Work};
use crate::op::Service;
use crate::{Fault, Forth};

impl Forth<'_> {
    pub(crate) fn serve(&mut self, service: Service) -> Result<(), Fault> {
        match service {
            Service::Print(string) => self.print(&self.strings[string as usize].clone())?,
            Service::Dot => self.pop().and_then(|[number]| self.print(format!("{number} ").as_bytes()))?,
            Service::Emit => self.pop().and_then(|[byte]| self.print(&[byte as u8]))?,
            Service::Cr => self.print(b"\n")?,
            Service::Space => self.print(b" ")?,

            Service::Here => self.push(self.machine.memory.here())?,
            Service::Allot => self.pop().and_then(|[bytes]| self.allot(bytes))?,
            Service::Align => _ = self.create(0)?,
            Service::Comma => {
                let (value, address) = (self.pop::<1>()?, self.machine.memory.here());
                self.allot(CELL)?;
                self.machine.memory.store(address, value)?;
                self.observer.tell(|probe| probe.wrote(CELL as u64));
            }
            Service::Fill => {
                let [address, len, byte] = self.pop()?;
                if len != 0 {
                    let fill = |bytes: &mut [u8]| bytes.fill(byte as u8);
                    self.during(Work::Memory, |forth| forth.machine.memory.bytes(address, len).map(fill))?;
                    self.observer.tell(|probe| probe.wrote(len as u64));
                }
            }
            Service::Move => {
                let [from, to, len] = self.pop()?;
                if len != 0 {
                    self.during(Work::Memory, |forth| forth.machine.memory.copy(from, to, len))?;
                    self.observer.tell(|probe| probe.read(len as u64));
                    self.observer.tell(|probe| probe.wrote(len as u64));
                }
            }

            Service::ThreadIndex => self.push(self.thread[0] as i64)?,
            Service::ThreadCount => self.push(self.thread[1] as i64)?,
            Service::Bye => self.ended = true,
            Service::Abort(string) => {
                return Err(Fault::Aborted(String::from_utf8_lossy(&self.strings[string as usize]).into()));
            }
        }
        Ok(())
    }

    /// Allots `bytes` at the next aligned address, and returns that.
    pub(crate) fn create(&mut self, bytes: i64) -> Result<i64, Fault> {
        let padding = (-self.machine.memory.here()).rem_euclid(CELL);
        self.allot(padding + bytes)?;
        Ok(self.machine.memory.here() - bytes)
    }

    fn allot(&mut self, bytes: i64) -> Result<(), Fault> {
        self.during(Work::Memory, |forth| forth.machine.memory.allot(bytes))?;
        self.observer.allotted(bytes, self.machine.memory.len());
        Ok(())
    }

    fn print(&mut self, text: &[u8]) -> Result<(), Fault> {
        self.during(Work::Output, |forth| forth.output.write_all(text))?;
        self.observer.count(Tally::BytesPrinted, text.len());
        Ok(())
    }

    fn push(&mut self, value: i64) -> Result<(), Fault> {
        Ok(self.machine.data.open().push([value])?)
    }

    fn pop<const N: usize>(&mut self) -> Result<[i64; N], Fault> {
        Ok(self.machine.data.open().pop()?)
    }
}
