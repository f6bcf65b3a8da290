// Reads and writes FITS with CFITSIO. The library is opened when first needed: it brings curl and a TLS library with
// it, which would slow every start and could not go into a wheel.
#include <fitsio.h>

#include <algorithm>
#include <array>
#include <mutex>
#include <pixlane/memory.hpp>

#include "core/fail.hpp"
#include "io/codec.hpp"
#include "io/samples.hpp"
#include "os/library.hpp"
#include "os/library_names.hpp"

namespace pixlane::io {
namespace {

constexpr std::size_t fits_card_bytes = 80;
constexpr std::size_t fits_block_bytes = 2880;

const os::Library& cfitsio() {
  static const auto* const library = new os::Library(os::cfitsio_name(CFITSIO_SONAME));
  return *library;
}

/// The function of that name in fitsio.h.
#define PIXLANE_FITS(function) cfitsio().find<decltype(&(function))>(#function)

/// How samples of a type are stored, and how CFITSIO is asked for them.
struct FitsType {
  Type type;
  int stored;
  int wanted;
};

/// The first for each type is the one that is written.
constexpr std::array<FitsType, 10> fits_types{{{u8, BYTE_IMG, TBYTE},
                                               {u16, USHORT_IMG, TUSHORT},
                                               {i16, SHORT_IMG, TSHORT},
                                               {u32, ULONG_IMG, TUINT},
                                               {i32, LONG_IMG, TINT},
                                               {f32, FLOAT_IMG, TFLOAT},
                                               {f64, DOUBLE_IMG, TDOUBLE},
                                               {i16, SBYTE_IMG, TSHORT},
                                               {i32, LONGLONG_IMG, TINT},
                                               {u32, ULONGLONG_IMG, TUINT}}};

/// An open file, whose errors are exceptions. CFITSIO never sees the user's path, in which it would find a syntax.
class FitsFile {
 public:
  FitsFile(const os::File& file, int mode) : name_(file.name()), writes_(mode == READWRITE) {
    if (!cfitsio().error().empty())
      fail<IoError>("{}: FITS needs the CFITSIO library, which Debian has as libcfitsio{}: {}", name_, CFITSIO_SONAME,
                    cfitsio().error());
    int status = 0;
    const std::lock_guard lock(mutex());
    PIXLANE_FITS(ffdkopn)(&file_, file.path().c_str(), mode, &status);
    check(status);
  }
  FitsFile(const FitsFile&) = delete;
  FitsFile& operator=(const FitsFile&) = delete;
  ~FitsFile() {
    if (file_ != nullptr) attempt(PIXLANE_FITS(ffclos));
  }

  /// Gives the function's status.
  template <class Function, class... Arguments>
  int attempt(Function function, Arguments... arguments) {
    int status = 0;
    const std::lock_guard lock(mutex());
    function(file_, arguments..., &status);
    return status;
  }
  template <class Function, class... Arguments>
  void call(Function function, Arguments... arguments) {
    check(attempt(function, arguments...));
  }
  void close() {
    const int status = attempt(PIXLANE_FITS(ffclos));
    file_ = nullptr;
    check(status);
  }

  void check(int status) const {
    if (status == 0) return;
    if (status == NUM_OVERFLOW) fail<IoError>("{}: {}", name_, too_wide_integers);
    std::array<char, FLEN_STATUS> text{};
    PIXLANE_FITS(ffgerr)(status, text.data());
    fail<IoError>("{}: {}: {}", name_, writes_ ? "cannot write" : "the FITS file is damaged or cut off", text.data());
  }

 private:
  /// Not every build of the library is safe for threads.
  static std::mutex& mutex() {
    static std::mutex mutex;
    return mutex;
  }

  std::string name_;
  bool writes_;
  fitsfile* file_ = nullptr;
};

/// Each plane of each image in the file is a frame.
class FitsDecoder : public Decoder {
 public:
  FitsDecoder(Source from, const ReadOptions& options)
      : Decoder(std::move(from), options), bytes_(source().as_file()), file_(bytes_, READONLY) {
    for (int unit = 1;; ++unit) {
      int kind = 0;
      const int status = file_.attempt(PIXLANE_FITS(ffmahd), unit, &kind);
      if (status == END_OF_FILE || status == UNKNOWN_REC) break;
      file_.check(status);
      LONGLONG header = 0;
      LONGLONG data = 0;
      LONGLONG end = 0;
      file_.call(PIXLANE_FITS(ffghadll), &header, &data, &end);
      if (end > source().size()) source().cut_off();
      if (kind == IMAGE_HDU) add_image(unit);
    }
    if (images_.empty()) source().fail("the FITS file has no image of two or more axes");
  }

 private:
  struct Unit {
    int number;
    Spec spec;
    std::int64_t planes;
    int wanted;
  };

  void add_image(int unit) {
    std::array<LONGLONG, 9> lengths{};
    int bits = 0;
    int rank = 0;
    file_.call(PIXLANE_FITS(ffgiprll), static_cast<int>(lengths.size()), &bits, &rank, lengths.data());
    if (rank > std::ssize(lengths)) source().fail("pixlane does not read a FITS image of {} axes", rank);
    if (rank < 2 || std::count(lengths.begin(), lengths.begin() + rank, 0) > 0) return;
    file_.call(PIXLANE_FITS(ffgiet), &bits);
    const auto* const type = std::ranges::find(fits_types, bits, &FitsType::stored);
    if (type == fits_types.end()) source().fail("pixlane has no type for a BITPIX of {}", bits);
    std::int64_t planes = 1;
    for (int axis = 2; axis < rank; ++axis) planes = image_spec(planes, lengths.data()[axis], 1, u8).bytes();
    images_.push_back({unit, image_spec(lengths[0], lengths[1], 1, type->type), planes, type->wanted});
  }

  Metadata read_header() {
    Metadata metadata;
    char* text = nullptr;
    int count = 0;
    // This gives a compressed image the header that it had before.
    file_.call(PIXLANE_FITS(ffcnvthdr2str), 0, nullptr, 0, &text, &count);
    const std::string cards = text;
    int ignored = 0;
    PIXLANE_FITS(fffree)(text, &ignored);
    for (std::size_t at = 0; at < cards.size(); at += fits_card_bytes) {
      std::string card = cards.substr(at, fits_card_bytes);
      const int kind = PIXLANE_FITS(ffgkcl)(card.data());
      // The library's class lacks the polynomials of distortion.
      const bool is_distortion = std::ranges::any_of(std::array{"A_", "B_", "AP_", "BP_"},
                                                     [&](const char* start) { return card.starts_with(start); });
      if (kind == TYP_WCS_KEY || is_distortion) {
        metadata.coordinate_cards.push_back(card);
      } else if (kind > TYP_SCAL_KEY && kind != TYP_RANG_KEY && kind != TYP_CKSUM_KEY && kind != TYP_HDUID_KEY) {
        metadata.cards.push_back(card);
      }
    }
    int units = 0;
    file_.call(PIXLANE_FITS(ffthdu), &units);
    if (units > 1) metadata.others.insert("other FITS extensions");
    return metadata;
  }

  std::optional<Frame> start_frame() override {
    if (frame_number() > 0 && ++plane_ == images_[image_].planes) {
      ++image_;
      plane_ = 0;
    }
    const Unit& unit = images_[image_];
    file_.call(PIXLANE_FITS(ffmahd), unit.number, nullptr);
    return Frame{.stored = unit.spec,
                 .last = image_ + 1 == images_.size() && plane_ + 1 == unit.planes,
                 .provenance = {.metadata = plane_ == 0 ? read_header() : frame().provenance.metadata}};
  }

  bool skip(std::int64_t /*rows*/) override { return true; }

  void decode(const View& rows, std::int64_t first) override {
    // The library needs aligned samples with no gaps.
    const Image packed_rows(rows.spec());
    int has_nulls = 0;
    file_.call(PIXLANE_FITS(ffgpv), images_[image_].wanted, 1 + (plane_ * spec().rows() + first) * rows.width(),
               rows.height() * rows.width(), nullptr, packed_rows.data(), &has_nulls);
    copy(packed_rows, rows);
  }

  os::File bytes_;
  FitsFile file_;
  std::vector<Unit> images_;
  std::size_t image_ = 0;
  std::int64_t plane_ = 0;
};

/// Several frames are a cube, which grows by a plane for each.
class FitsEncoder : public Encoder {
 public:
  FitsEncoder(Sink& sink, const WriteOptions& /*options*/) : sink_(sink) {}

  void set_provenance(const Provenance& provenance) override { metadata_ = provenance.metadata.value_or(Metadata()); }

  void begin_frame(const Spec& spec, const std::string& /*icc_profile*/) override {
    type_ = *std::ranges::find(fits_types, spec.type(), &FitsType::type);
    lengths_ = {spec.shape().width, spec.shape().height, lengths_[2] + 1};
    if (!file_) start_file();
    file_->call(PIXLANE_FITS(ffrsimll), type_.stored, lengths_[2] > 1 ? 3 : 2, lengths_.data());
    file_->call(PIXLANE_FITS(ffrdef));
  }

  void write(const Band& band) override {
    // The library swaps the bytes of what it is given.
    const Image rows = clone(band.rows);
    file_->call(PIXLANE_FITS(ffppr), type_.wanted, 1 + ((lengths_[2] - 1) * lengths_[1] + band.y) * lengths_[0],
                rows.height() * rows.width(), rows.data());
  }

  void end_file() override { file_->close(); }

 private:
  /// CFITSIO creates only files that have a name, so it is given an empty image to grow.
  void start_file() {
    std::vector<std::string> cards;
    for (const auto& [key, value] : {std::pair("SIMPLE", "T"), std::pair("BITPIX", "8"), std::pair("NAXIS", "0")})
      cards.push_back(fmt::format("{:<8}= {:>20}", key, value));
    cards.insert(cards.end(), metadata_.cards.begin(), metadata_.cards.end());
    cards.insert(cards.end(), metadata_.coordinate_cards.begin(), metadata_.coordinate_cards.end());
    cards.emplace_back("END");
    std::string header;
    for (std::string& card : cards) {
      card.resize(fits_card_bytes, ' ');
      header += card;
    }
    header.resize((header.size() + fits_block_bytes - 1) / fits_block_bytes * fits_block_bytes, ' ');
    sink_.write(header);
    file_.emplace(sink_.file(), READWRITE);
  }

  Sink& sink_;
  Metadata metadata_;
  std::optional<FitsFile> file_;
  FitsType type_{};
  std::array<LONGLONG, 3> lengths_{};
};

#undef PIXLANE_FITS

}  // namespace

Codec fits_codec() {
  return {.format = FileFormat::fits,
          .name = "fits",
          .title = "FITS",
          .extensions = {"fits", "fit", "fts"},
          .types = {u8, u16, i16, u32, i32, f64, f32},
          .channels = {1},
          .many_frames = true,
          .frames_alike = true,
          .seeks = true,
          .recognises = [](std::string_view head) { return head.starts_with("SIMPLE  ="); },
          .make_decoder = make_decoder<FitsDecoder>,
          .make_encoder = make_encoder<FitsEncoder>};
}

}  // namespace pixlane::io
