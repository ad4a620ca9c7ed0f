//! Handing a file to the reader of its format.

use std::fs::File;

use zip::ZipArchive;

use crate::{
    Error, ReadOptions, Result,
    audio::{self, Search},
    bytes::{Budget, Bytes},
    decoder::{ByteSource, Opened},
    error::invalid,
    format::Format,
    table,
};

/// Opens `stream`, which is `file` if that can be read out of order.
pub(crate) fn open(stream: ByteSource, file: Option<File>, options: &ReadOptions) -> Result<Opened> {
    let (format, stream) = Format::of(stream)?;
    let (channel, search) =
        (options.channel.as_ref(), if file.is_some() { Search::PastSilence } else { Search::Briefly });
    // A format that is not read from start to end is held in memory if it comes through a pipe.
    let whole = |stream: ByteSource| -> Result<Bytes> {
        Ok(if let Some(file) = file { Bytes::of_file(file)? } else { Budget::default().read(stream, 0)?.into() })
    };
    let sound = |opened: Result<Opened>| opened.map(|opened| with_header_rate(opened, options));
    match format {
        Format::Wav => sound(audio::wav::open(stream, channel, search)),
        Format::Flac => sound(audio::flac::open(stream, channel, search)),
        Format::Coded => sound(audio::coded::open_stream(stream, channel, search)),
        Format::Mp4 => sound(audio::coded::open(Box::new(whole(stream)?), channel, search)),
        Format::Npy => table::npy::open(whole(stream)?, options),
        Format::Zip => open_archive(whole(stream)?, options),
        Format::Matlab4 => table::mat4::open(whole(stream)?, options),
        Format::Matlab5 => table::mat5::open(whole(stream)?, options),
        Format::Hdf5 => table::hdf5::open(whole(stream)?, options),
        Format::Tdms => table::tdms::open(whole(stream)?, options),
        Format::Uff => table::uff::open(whole(stream)?, options),
        Format::Comtrade => table::comtrade::open(whole(stream)?, options),
        Format::Json => table::edge_impulse::open(stream, options),
        Format::Text => table::text::open(stream, options),
        Format::Empty => Err(Error::NotARecording("the file is empty".into())),
        Format::Foreign(name) => {
            invalid!("this is {name}, which is not read; convert it to WAV, FLAC, CSV or NumPy .npy")
        }
    }
}

/// A sound's header outranks a rate that was meant for the tables beside it.
fn with_header_rate(mut opened: Opened, options: &ReadOptions) -> Opened {
    let stated = opened.info.rate;
    let other = options.rate.filter(|rate| *rate != stated);
    opened.notes.extend(other.map(|rate| format!("read at the {stated} Hz that its header states, not at {rate} Hz")));
    opened
}

fn open_archive(bytes: Bytes, options: &ReadOptions) -> Result<Opened> {
    let mut archive = ZipArchive::new(bytes.clone()).map_err(|error| {
        Error::Invalid(format!("the ZIP archive (such as .xlsx or .npz) is damaged or was cut short: {error}"))
    })?;
    // A workbook's strings are all unpacked as it opens.
    let strings = archive.by_name("xl/sharedStrings.xml").map_or(0, |entry| entry.size());
    Budget::default().spend(strings)?;
    let holds = |ending: &str| archive.file_names().flatten().any(|name| name.ends_with(ending));
    if holds("xl/workbook.xml") {
        table::workbook::open(bytes, options)
    } else if holds(".npy") {
        table::npy::open_archive(archive, &bytes, options)
    } else if holds("xl/workbook.bin") || holds("META-INF/manifest.xml") {
        invalid!("this is an .xlsb or OpenDocument file, which is not read; save it as .xlsx or CSV");
    } else {
        invalid!("this is a ZIP archive, but neither .xlsx nor .npz; unpack it");
    }
}
