#include "query/http_status.h"

#include "base/buffer.h"

#include <ctype.h>
#include <stdlib.h>

/* Each name that Python or .NET has for a code, in small letters, and then the code. */
static const char names[] =
    " continue 100 switchingprotocols 101 processing 102 earlyhints 103 ok 200 created 201"
    " accepted 202 nonauthoritativeinformation 203 nocontent 204 resetcontent 205"
    " partialcontent 206 multistatus 207 alreadyreported 208 imused 226 multiplechoices 300"
    " ambiguous 300 movedpermanently 301 moved 301 found 302 redirect 302 seeother 303"
    " redirectmethod 303 notmodified 304 useproxy 305 temporaryredirect 307 redirectkeepverb 307"
    " permanentredirect 308 badrequest 400 unauthorized 401 paymentrequired 402 forbidden 403"
    " notfound 404 methodnotallowed 405 notacceptable 406 proxyauthenticationrequired 407"
    " requesttimeout 408 conflict 409 gone 410 lengthrequired 411 preconditionfailed 412"
    " requestentitytoolarge 413 contenttoolarge 413 requesturitoolong 414 uritoolong 414"
    " unsupportedmediatype 415 requestedrangenotsatisfiable 416 rangenotsatisfiable 416"
    " expectationfailed 417 imateapot 418 misdirectedrequest 421 unprocessableentity 422"
    " unprocessablecontent 422 locked 423 faileddependency 424 tooearly 425 upgraderequired 426"
    " preconditionrequired 428 toomanyrequests 429 requestheaderfieldstoolarge 431"
    " unavailableforlegalreasons 451 internalservererror 500 notimplemented 501 badgateway 502"
    " serviceunavailable 503 gatewaytimeout 504 httpversionnotsupported 505"
    " variantalsonegotiates 506 insufficientstorage 507 loopdetected 508 notextended 510"
    " networkauthenticationrequired 511";

int http_status(struct text value)
{
    struct buffer word = {0};
    buffer_add_char(&word, ' ');
    for (size_t i = 0; i < value.size && value.data[i] != ' '; i++) {
        if (value.data[i] == '.' || value.data[i] == ')')
            word.size = 1;
        else if (value.data[i] != '_')
            buffer_add_char(&word, (char)tolower((unsigned char)value.data[i]));
    }
    buffer_add_char(&word, ' ');
    const char *name = buffer_string(&word), *known = strstr(names, name);
    long code = strtol(is_digit(name[1]) || !known ? name : known + word.size, NULL, 10);
    buffer_free(&word);
    return code >= 100 && code <= 999 ? (int)code : 0;
}
