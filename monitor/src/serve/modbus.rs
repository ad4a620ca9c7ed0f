//! Modbus TCP, for reading only.

use std::io;
use std::net::TcpListener;
use std::time::Duration;

use rmodbus::ModbusProto;
use rmodbus::consts::{ModbusErrorCode, ModbusFunction};
use rmodbus::server::{ModbusFrame, Read};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio::time::{sleep, timeout};

use super::connections::{self, Served};
use super::{Latest, registers};

/// The longest that a master may wait between two requests.
const IDLE: Duration = Duration::from_secs(600);
/// The longest that it may take over one request and its answer.
const EXCHANGE: Duration = Duration::from_secs(10);
/// The pause after each answer, which leaves the busiest masters only a part of one core.
const PAUSE: Duration = Duration::from_millis(10);
/// The transaction, the protocol, and the length of the rest, which starts with the unit and the function.
const HEADER: usize = 6;
const LONGEST_REST: usize = 254;
/// Functions from here on are the answers that report an exception.
const EXCEPTIONS: u8 = 0x80;

pub async fn serve(listener: TcpListener, latest: Latest) -> io::Result<()> {
    connections::accept(listener, |stream, served| converse(stream, served, latest.clone())).await
}

async fn converse(mut stream: TcpStream, served: Served, latest: Latest) -> io::Result<()> {
    while timeout(IDLE, stream.peek(&mut [0])).await?? > 0 {
        timeout(EXCHANGE, exchange(&mut stream, &latest)).await??;
        served.note();
        sleep(PAUSE).await;
    }
    Ok(())
}

async fn exchange(stream: &mut TcpStream, latest: &Latest) -> io::Result<()> {
    let mut request = [0; HEADER + LONGEST_REST];
    stream.read_exact(&mut request[..HEADER]).await?;
    let end = HEADER + usize::from(u16::from_be_bytes([request[4], request[5]]));
    stream.read_exact(request.get_mut(HEADER..end).ok_or(io::ErrorKind::InvalidData)?).await?;
    let registers = registers::of(&latest.borrow().clone());
    stream.write_all(&answer(&request[..end], &registers).ok_or(io::ErrorKind::InvalidData)?).await
}

/// `None` if `request` is no Modbus. Holding and input registers are the same, and so are all units.
fn answer(request: &[u8], registers: &[i16]) -> Option<Vec<u8>> {
    let (&[unit, ..EXCEPTIONS, ..], mut answer) = (request.get(HEADER..)?, Vec::new()) else { return None };
    let mut frame = ModbusFrame::new(unit, request, ModbusProto::TcpUdp, &mut answer).with_broadcast_units(&[]);
    frame.parse().ok()?;
    let wanted = registers.get(frame.reg.into()..usize::from(frame.reg) + usize::from(frame.count));
    match (frame.func, wanted) {
        (ModbusFunction::GetHoldings | ModbusFunction::GetInputs, _) if frame.error.is_some() || frame.count == 0 => {
            frame.error = Some(ModbusErrorCode::IllegalDataValue);
        }
        (ModbusFunction::GetHoldings | ModbusFunction::GetInputs, None) => {
            frame.error = Some(ModbusErrorCode::IllegalDataAddress);
        }
        (ModbusFunction::GetHoldings | ModbusFunction::GetInputs, Some(values)) => {
            let Ok(Read::Words(words)) = frame.get_external_read() else { return None };
            words.buf.as_chunks_mut().0.iter_mut().zip(values).for_each(|(word, value)| *word = value.to_be_bytes());
        }
        _ => frame.error = Some(ModbusErrorCode::IllegalFunction),
    }
    frame.finalize_response().ok()?;
    Some(answer)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The answer to a request of unit 9, from its function on.
    fn ask(function_and_data: &[u8]) -> Option<Vec<u8>> {
        let request = [&[1, 2, 0, 0, 0, function_and_data.len() as u8 + 1, 9], function_and_data].concat();
        let answer = answer(&request, &[7, -2, 300])?;
        assert_eq!(answer[..7], [1, 2, 0, 0, 0, (answer.len() - HEADER) as u8, 9]);
        Some(answer[7..].to_vec())
    }

    #[test]
    fn registers_are_read_and_all_else_gets_the_standards_exception() {
        assert_eq!(ask(&[3, 0, 1, 0, 2]).unwrap(), [3, 4, 0xff, 0xfe, 1, 44]);
        assert_eq!(ask(&[4, 0, 0, 0, 1]).unwrap(), [4, 2, 0, 7]);
        assert_eq!(ask(&[4, 0, 2, 0, 2]).unwrap(), [0x84, 2]);
        assert_eq!([0, 126].map(|count| ask(&[3, 0, 0, 0, count]).unwrap()), [[0x83, 3]; 2]);
        assert_eq!([1, 2, 5, 6, 8].map(|function| ask(&[function, 0, 0, 0, 1]).unwrap()[1]), [1; 5]);
        assert_eq!(ask(&[16, 0, 0, 0, 1, 2, 0, 5]).unwrap(), [0x90, 1]);
    }

    #[test]
    fn no_request_is_a_panic() {
        let mut random = fastrand::Rng::with_seed(1);
        for (function, length) in (0..=255).flat_map(|function| (0..16).map(move |length| (function, length))) {
            let data = std::iter::repeat_with(|| random.choice([0, 0, 1, 125, 255]).unwrap()).take(length);
            let answer = ask(&Vec::from_iter([function].into_iter().chain(data)));
            assert!(answer.is_none_or(|answer| answer[0] >= EXCEPTIONS || matches!(function, 3 | 4)));
        }
    }
}
