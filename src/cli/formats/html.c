// The report as one HTML file: the page's own text (see page/), and then the data that it draws.
#include "cli/formats/json.h"

static const unsigned char PAGE[] = {
#include "page_bytes.inc"
};

static const char DATA_START[] = "<script id=\"data\" type=\"application/json\">\n";
static const char DATA_END[] = "</script>\n</html>\n";

bool format_html(FILE *out, const FormatInput *input) {
    Output output;
    output_start(&output, out);
    output_write(&output, PAGE, sizeof PAGE);
    output_write(&output, DATA_START, sizeof DATA_START - 1);
    json_write_document(&(JsonStream){.output = &output, .for_page = true}, input);
    output_write(&output, DATA_END, sizeof DATA_END - 1);
    return output_finish(&output);
}
