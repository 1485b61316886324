"""The words in `Fundus.flags`, for what was repaired in reading a picture or is doubtful in it."""

type Flags = tuple[str, ...]

RESCALED = "rescaled"
HOT_PIXELS = "hot_pixels"
WRONG_COLOUR_TAG = "wrong_colour_tag"
RED_BLUE_SWAPPED = "red_blue_swapped"
NEGATIVE = "negative"
TINTED = "tinted"
DRAWN_OVER = "drawn_over"
SCREENSHOT = "screenshot"
PREPROCESSED = "preprocessed"
OBLONG_PIXELS = "oblong_pixels"
OVAL_APERTURE = "oval_aperture"
MOSAIC = "mosaic"
NO_APERTURE = "no_aperture"

MEANINGS = {
    RESCALED: "The values fitted no usual range, and were stretched from black to white.",
    HOT_PIXELS: "A few values lay far above the sensor's range, and were cut to white.",
    WRONG_COLOUR_TAG: "The header misstates how colours are stored, so the pixels decided.",
    RED_BLUE_SWAPPED: "Red and blue were swapped, and were put back.",
    NEGATIVE: "A colour photograph was stored as a negative, and was inverted.",
    TINTED: "A grey picture was shown in a colour, and is read as grey.",
    DRAWN_OVER: "Lines or text were drawn over the retina, and were filled in from beside them.",
    SCREENSHOT: "The photograph is part of a window or page, and the rest is left out.",
    PREPROCESSED: "The background was subtracted, and the halo that this leaves is left out.",
    OBLONG_PIXELS: "The picture was squashed, and is measured with its true proportions.",
    OVAL_APERTURE: "The aperture is oval but the retina is not squashed, so it is left as it is.",
    MOSAIC: "The outline is that of several fields, and the scale is that of one.",
    NO_APERTURE: "No aperture shows, so the scale is estimated from the frame and the vessels.",
}
